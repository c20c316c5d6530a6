import posixpath
import re
from collections.abc import Iterator

from policies.model.build_context import within_context
from policies.model.building.artefacts import steps_until
from policies.model.contents.view import image_files
from policies.model.files import is_inside, join
from policies.model.image import PIPELINE, Build, Copy, Dockerfile, Execution
from policies.model.pipeline import Step
from policies.model.repository import Model
from policies.model.secret_names import secret_kind
from policies.model.source import UNKNOWN, Location
from policies.rule import Example, Finding, Rule

_PUBLIC = r"(?i)(next_public|nuxt_public|vite|react_app|vue_app|expo_public|gatsby|public)_.*"
_KEY = r"id_(rsa|ecdsa|ed25519)|\.ssh|\.netrc|\.git-credentials|\.pypirc|(deploy|ssh|private)[_-]key(\.pem)?"
_SETTINGS = r"\.env(\.prod(uction)?)?|\.npmrc|pip\.conf|credentials(\.json)?|service[_-]?account[\w-]*\.json"
_MOUNT = "Give it to the `RUN` that needs it with `--mount=type=secret`, or to the container when it starts."


def check(model: Model) -> Iterator[Finding]:
    until = steps_until(model)
    for dockerfile in model.dockerfiles:
        steps = [step for stage in dockerfile.lineage(dockerfile.final) for step in stage.steps]
        copies = [step for step in steps if isinstance(step, Copy) and not step.origin]
        builds = [
            one for one in dockerfile.builds if one.rank == PIPELINE and one.target in ("", dockerfile.final.name)
        ]
        for name in (
            name for name in dockerfile.final.arguments if _is_secret(name) or _holds_login(dockerfile, name, builds)
        ):
            yield from _argument(dockerfile, name, builds, [step for step in steps if isinstance(step, Execution)])
        for copy in (step for step in steps if isinstance(step, Copy) and step.stage is not None):
            yield from _carried(model, dockerfile, copy, builds)
        for run in (step for step in steps if isinstance(step, Execution)):
            yield from _unmounted(dockerfile, run)
        written = dict(pair for build in builds for step in until.get(build.at, ()) for pair in _written(step))
        for copy in copies:
            yield from _copied(model, dockerfile, copy, written)


def _is_secret(name: str) -> bool:
    return bool(secret_kind(name)) and not re.fullmatch(_PUBLIC, name)


def _holds_login(dockerfile: Dockerfile, name: str, builds: list[Build]) -> bool:
    values = [build.arguments[name].text for build in builds if name in build.arguments]
    is_database = re.fullmatch(r"(DATABASE|DB|POSTGRES|PG|MONGO(DB)?|REDIS)_(URL|URI|DSN)", name)
    is_renamed = any(
        text.strip('"${}') == name and _is_secret(key) for key, text in dockerfile.final.env_written.items()
    )
    is_whole = is_database or is_renamed
    return any(re.search(rf"://[^/]*{UNKNOWN}@", text) or (is_whole and text == UNKNOWN) for text in values)


def _carried(model: Model, dockerfile: Dockerfile, copy: Copy, builds: list[Build]) -> Iterator[Finding]:
    """A file to which another stage writes a secret, and that comes along with its folder."""
    origin = dockerfile.stages[copy.stage or 0]
    names = [name for name in origin.arguments if _is_secret(name)]
    for run in (step for step in origin.steps if names and isinstance(step, Execution)):
        name = next((name for name in names if run.script and re.search(rf"\$\{{?{name}\b", run.script.value)), None)
        for command, file in (
            (one, file) for one in run.commands if name and UNKNOWN in "".join(one.args) for file in one.writes
        ):
            path = command.place.absolute(file.text) or ""
            is_kept = image_files(dockerfile, model.files).at_end(origin).find(path).is_present
            if is_kept and any(is_inside(path, source.rstrip("/")) for source in copy.sources):
                how = f"`{name}` in `{path}`, which is copied from the stage that wrote it"
                is_given = any(name in build.arguments for build in builds)
                yield _finding(dockerfile, how, is_given, copy.at, file.at.labelled("written here"))


def _unmounted(dockerfile: Dockerfile, run: Execution) -> Iterator[Finding]:
    """A secret mount keeps nothing, unless the step makes a copy."""
    for command in (one for one in run.commands if any(word.startswith("/run/secrets/") for word in one.args[:1])):
        for file in command.words[-1:] if command.program == "cp" else command.writes:
            name, path = posixpath.basename(file.text), command.place.absolute(file.text) or ""
            is_kept = not any(other.program == "rm" and name in " ".join(other.args) for other in run.commands)
            if is_kept and re.fullmatch(f"{_KEY}|{_SETTINGS}", name):
                finding = _finding(dockerfile, f"`{path}`, a copy of a mounted secret", False, command.at)
                yield finding._replace(fix="Mount the secret at that very path, with `target=`.")


def _finding(dockerfile: Dockerfile, how: str, is_sure: bool, *places: Location) -> Finding:
    message = f"whoever can pull the image can read {how}"
    return Finding(message, _MOUNT, f"image {dockerfile.path}", places, "error" if is_sure else "warning")


def _argument(dockerfile: Dockerfile, name: str, builds: list[Build], runs: list[Execution]) -> Iterator[Finding]:
    """A default that is written in the file is for the `secret` rules."""
    final, use = dockerfile.final, rf"\$\{{?{name}\b"
    passed = filter(None, (build.arguments.get(name) for build in builds))
    given = [value.at.labelled("given here") for value in passed if not value.known][:1]
    sides = (final.arguments[name].labelled("a build argument"), *given)
    keys = (key for key, text in final.env_written.items() if re.search(use, text) and not re.fullmatch(_PUBLIC, key))
    kept = next((final.env.values[key] for key in keys), None)
    later = [run for run in runs if run.at.line > final.arguments[name].line]
    using = next((run for run in later if run.script and re.search(use, run.script.value)), None)
    if kept and (given or not kept.known):
        yield _finding(dockerfile, f"`{name}`, which `ENV` keeps in it", bool(given), kept.at, *sides)
    elif using and any(command.writes or "config" in command.args for command in using.commands):
        how = f"`{name}`, which is written to a file and recorded in the layer's history"
        yield _finding(dockerfile, how, bool(given), using.at, *sides)
    elif later and given:
        how = f"`{name}`: the history of each later `RUN` records the build's arguments"
        yield _finding(dockerfile, how, bool(using), (using or later[0]).at, *sides)


def _written(step: Step) -> Iterator[tuple[str, Location]]:
    """The repository's paths to which a step writes one of the pipeline's secrets."""
    for command in step.script.commands:
        text = " ".join((*command.args, command.stdin.value if command.stdin else ""))
        for file in command.writes if UNKNOWN in text or command.piped_from else ():
            name, keys = posixpath.basename(file.text), re.findall(rf"(\w+) ?= ?\"?{UNKNOWN}", text)
            # With no `NAME=`, a secret is the whole file.
            is_secret = any(map(_is_secret, keys)) or (not keys and "secrets." in step.reads)
            if is_secret and re.fullmatch(f"{_KEY}|{_SETTINGS}", name):
                yield from ((path, file.at) for path in command.place.candidates(file.text))


def _copied(model: Model, dockerfile: Dockerfile, copy: Copy, written: dict[str, Location]) -> Iterator[Finding]:
    """What a committed file holds is for the `secret` rules."""
    for source, word in zip(copy.sources, copy.written, strict=True):
        path = join(dockerfile.context, within_context(source)) or ""
        name = posixpath.basename(path)
        if held := next((one for one in written if is_inside(one, path) and not dockerfile.ignores(one)), None):
            how = f"`{posixpath.basename(held)}`, to which the pipeline writes a secret before it is copied in"
            finding = _finding(dockerfile, how, True, word.at, written[held].labelled("written here"))
            yield finding._replace(fix=f"Add it to .dockerignore. {_MOUNT}")
        elif re.fullmatch(f"{_KEY}|{_SETTINGS}", name) and _is_kept_by_hand(model, path):
            entry = image_files(dockerfile, model.files).at_end().find(copy.landing(source, is_folder=False))
            if entry.is_absent and entry.at:
                how = f"`{name}` in the layer that copies it: deleting it later only hides it"
                yield _finding(dockerfile, how, True, word.at, entry.at.labelled("this does not take it out"))
            elif not dockerfile.ignores(path):
                how = f"`{name}`, which git is told to leave out"
                yield _finding(dockerfile, how, bool(re.fullmatch(_KEY, name)), word.at)


def _is_kept_by_hand(model: Model, path: str) -> bool:
    return model.files.may_exist(path) and not model.files.is_file(path) and not model.files.is_folder(path)


_DOCKERFILE = "FROM node:22-slim\n%s\n"
_WORKFLOW = """\
on: push
jobs:
  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: docker build --build-arg NPM_TOKEN=${{ secrets.NPM_TOKEN }} .
"""

RULE = Rule(
    "image/baked-secret",
    "error",
    "A secret that is given to the build stays in the image",
    "`ENV` keeps an argument in the image's settings, and each `RUN` records it in the history. A copied file stays in "
    "its layer even if a later one deletes it. It is an error when a pipeline is seen to pass the secret, or the file "
    "is a key. Stages that the final one is not built `FROM` are not shipped, and pass.",
    Example(
        "Dockerfile",
        _DOCKERFILE % "ARG NPM_TOKEN\nENV NPM_TOKEN=$NPM_TOKEN\nRUN npm install -g @shop/cli",
        _DOCKERFILE % "RUN --mount=type=secret,id=npm,env=NPM_TOKEN npm install -g @shop/cli",
        {".github/workflows/image.yml": _WORKFLOW},
    ),
    check,
)
