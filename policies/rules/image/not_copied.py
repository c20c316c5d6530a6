import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from policies.model.building.acts import Act
from policies.model.building.go import go_imports
from policies.model.building.packaging import Call, call_of, manifest_at, poetry_2_install, requirement_lists
from policies.model.contents.view import image_files
from policies.model.files import is_inside, parents
from policies.model.repository import Model
from policies.model.source import Location
from policies.rule import Example, Finding, Rule
from policies.rules.image._absent import is_excused, sides_of
from policies.rules.image._building import fails, first_failures

_OLD_GO = r"golang:1\.(\d|1[0-5])\b"
_WANT_SOURCE = ("hatchling", "poetry", "uv_build")
_WANT_README = (*_WANT_SOURCE, "flit_core", "pdm")  # setuptools only warns


class _Need(NamedTuple):
    paths: list[str]  # any one will do
    named: tuple[Location, ...] = ()
    otherwise: str = ""  # a way to do without
    what: str = ""  # in place of the first path


def check(model: Model) -> Iterator[Finding]:
    return first_failures(model, partial(_judge, model))


def _judge(model: Model, act: Act) -> Finding | None:
    tree, dockerfile = act.session.tree, act.dockerfile
    if any(one.stage == act.stage.number and one.why != "not-given" for one in dockerfile.unbound):
        return None
    need = next((need for need in _needs(act) if all(tree.find(path).is_absent for path in need.paths)), None)
    if not need or is_excused(model, dockerfile, act.command.place, path := need.paths[0]):
        return None
    name, sides = posixpath.basename(path), sides_of(dockerfile, entry := tree.find(path))
    later = image_files(dockerfile, model.files).at_end(act.stage).find(path)
    kept_out = posixpath.join(dockerfile.context, name)  # a `COPY` with a wildcard passes over it in silence
    if not entry.source and model.files.is_file(kept_out) and dockerfile.ignores(kept_out):
        sides = sides_of(dockerfile, entry := entry._replace(source=kept_out))
    if entry.source:
        fix = "Let it through in .dockerignore"
    elif later.is_present and later.at:
        fix, sides = "Copy it before this line", [later.at.labelled("it arrives only here")]
    else:
        fix = f"Copy it to `{posixpath.dirname(path)}` first" if model.files.named(name) else "Commit it, and copy it"
    program = " ".join(act.command.operands[:2] if call_of(act.command).verb.isalpha() else act.command.operands[:1])
    cause = f"`{program}` needs {need.what or f'`{path}`'}, which the image does not have at that point"
    return fails(act, cause, f"{fix}{need.otherwise and ', or ' + need.otherwise}.", *need.named, *sides)


def _needs(act: Act) -> Iterator[_Need]:
    command, call, absolute = act.command, call_of(act.command), act.session.absolute
    yield from (_Need([path]) for path in requirement_lists(act))
    if re.fullmatch(r"\.\.?/.*|.*/.*\.sh", command.words[0].text):
        yield _Need([absolute(command.words[0].text)])
    elif call.tool in ("python", "sh", "bash", "node") and re.search(r"\.(py|sh|[cm]?js)$", "".join(command.args[:1])):
        yield _Need([absolute(command.args[0])])
    elif call.tool in ("chmod", "chown", "cp", "mv"):
        words = [word for word in command.args if word not in ("-R", "-r", "-a", "-v", "-p")]
        is_plain = not any(re.search(r"^-|[*?\[{]", word) for word in words)
        named = words[1:] if call.tool in ("chmod", "chown") else words[:-1]
        yield from (_Need([absolute(word)]) for word in named if is_plain)
    elif call.tool == "go":
        yield from _of_go(act, call)
    elif call.tool in ("npm", "pnpm", "yarn"):
        yield from _of_node(act, call)
    elif call.tool == "tsc" and not command.args:
        yield _upward(act, ".", "tsconfig.json")
    elif call.tool in ("pip", "uv", "poetry"):
        yield from _of_python(act, call)


def _upward(act: Act, folder: str, *names: str) -> _Need:
    start = act.session.absolute(folder)
    return _Need([posixpath.join(above or "/", name) for above in (start, *parents(start)) for name in names])


def _of_node(act: Act, call: Call) -> Iterator[_Need]:
    folder = call.given.value("--prefix", "-C", "--cwd", "--dir") or "."
    if call.verb == "run" or (call.installs_node_project and call.tool != "yarn" and call.verb != "prune"):
        yield _upward(act, folder, "package.json", *["pnpm-lock.yaml"] * (call.tool == "pnpm"))
    if call.tool == "npm" and call.verb in ("ci", "clean-install"):
        yield _upward(act, folder, "package-lock.json", "npm-shrinkwrap.json")._replace(otherwise="use `npm install`")
    elif call.tool == "pnpm" and call.installs_node_project and "--frozen-lockfile" in act.command.args:
        yield _upward(act, folder, "pnpm-lock.yaml")


def _of_python(act: Act, call: Call) -> Iterator[_Need]:
    given, session = call.given, act.session
    folder = given.value("-C", "--directory", "--project", "-P") or "."
    if call.tool == "pip" and call.verb in ("install", "wheel"):
        for word in (*call.operands, *given.values("-e", "--editable")):
            if local := re.fullmatch(r"(\.|\./[\w/-]*)(\[.*\])?", word):
                yield _Need([session.absolute(f"{local[1]}/{name}") for name in ("pyproject.toml", "setup.py")])
                yield from _of_project(act, local[1])
    elif (call.tool, call.verb) in (("uv", "sync"), ("uv", "export")) and not given.has("--script"):
        if call.verb == "sync" or not given.has("--frozen"):
            yield _upward(act, folder, "pyproject.toml")
        if given.has("--frozen", "--locked") or session.is_on("UV_FROZEN") or session.is_on("UV_LOCKED"):
            yield _upward(act, folder, "uv.lock")
        skips = any(re.match(r"--no-install-|--only-|--package", word) for word in act.command.args)
        if call.verb == "sync" and not skips and not session.is_on("UV_NO_INSTALL_PROJECT"):
            yield from _of_project(act, folder, "add `--no-install-project`")
    elif call.tool == "poetry" and call.verb in ("install", "sync", "export", "build"):
        yield _upward(act, folder, "pyproject.toml")
        if call.verb in ("install", "sync") and not given.has("--no-root") and poetry_2_install(act):
            yield from _of_project(act, folder, "add `--no-root`")


def _of_project(act: Act, folder: str, otherwise: str = "") -> Iterator[_Need]:
    project = manifest_at(act, f"{folder}/pyproject.toml")
    for name in project.files if project.backend.startswith(_WANT_README) else ():
        yield _Need([act.session.absolute(f"{folder}/{name.text}")], (name.at.labelled("named here"),), otherwise)
    # Other backends also find packages in ways of their own, so only one that the repository has is missed.
    source = posixpath.dirname(act.session.find(f"{folder}/pyproject.toml") or "")
    is_kept = any(act.session.files.under(posixpath.join(source, one)) for one in project.modules)
    is_kept &= not act.session.files.is_file(posixpath.join(source, "hatch.toml"))
    if project.modules and (act.command.program == "poetry" or (is_kept and project.backend.startswith(_WANT_SOURCE))):
        yield _Need([act.session.absolute(f"{folder}/{one}") for one in project.modules], otherwise=otherwise)


def _of_go(act: Act, call: Call) -> Iterator[_Need]:
    args, session = act.command.args, act.session
    may_use_gopath = session.setting("GO111MODULE") not in ("", "on") or re.search(_OLD_GO, act.stage.base.text)
    if may_use_gopath or re.search(r" -(C|modfile|mod=mod)\b", " ".join(("", *args, session.setting("GOFLAGS")))):
        return
    package = args[-1] if len(args) > 1 and args[-2] != "-o" and not args[-1].startswith("-") else "."
    if args == ("mod", "download") or (call.verb == "build" and re.fullmatch(r"\.(/[\w/-]*)?", package)):
        yield _upward(act, ".", "go.mod", "go.work")
    if call.verb == "build" and re.fullmatch(r"\./[\w/-]+|[\w./-]+\.go", package):
        yield _Need([session.absolute(package)])
    if call.verb == "build" and re.fullmatch(r"\.(/[\w/-]*)?", package):
        if session.tree.find(session.absolute(f"{package}/main.go")).is_absent:
            known = (*session.files.paths, *(copy.destination for copy in act.copies))
            names = dict.fromkeys(posixpath.basename(path) for path in known if path.endswith(".go"))
            sources = [session.absolute(f"{package}/{name}") for name in ("main.go", *names)]
            yield _Need(
                sources,
                otherwise="name the folder of the main package",
                what=f"Go files in `{session.absolute(package)}`",
            )
        module = manifest_at(act, "go.mod")
        for imported in go_imports(act, module.name, package) if module.name else ():
            sides = (imported.at.labelled("imported here"),)
            if imported.text.startswith(module.name + "/"):
                yield _Need([session.absolute(imported.text[len(module.name) + 1 :])], sides)
            elif any(is_inside(imported.text, required) for required in module.packages):
                yield _Need([session.absolute(name) for name in ("go.sum", "vendor", "go.work.sum")], sides)


_DOCKERFILE = "FROM node:22-slim\nWORKDIR /app\nCOPY %s ./\nRUN npm ci\nCOPY . .\n"

RULE = Rule(
    "image/not-copied",
    "error",
    "A `RUN` needs a file that is not in the image yet",
    "It covers requirements files and those that they include, the manifests and locks of npm, pnpm, uv, Poetry and "
    "Go, the readme and the source of a project that is installed with its dependencies, scripts, and the operands of "
    "`chmod`, `chown`, `cp` and `mv`. The file may be copied later or elsewhere, or be kept out by .dockerignore.",
    Example(
        "Dockerfile",
        _DOCKERFILE % "package.json",
        _DOCKERFILE % "package.json package-lock.json",
        {"package.json": "{}\n", "package-lock.json": "{}\n"},
    ),
    check,
)
