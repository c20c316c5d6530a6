import re
from collections.abc import Iterator

from policies.model.files import FileIndex
from policies.model.pipeline import Job
from policies.model.repository import Model
from policies.model.shell import CHECKOUT, Command
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB
from policies.rules.ci._setup import PLAIN_PROGRAMS, Act, acts_of

# The file that a command reads without naming it.
_IMPLIED = {
    r"alembic (upgrade|downgrade|current|check)": "alembic.ini",
    r"(poetry install|uv sync|pip3? install (-e )?\.)": "pyproject.toml",
    r"(npm (ci|run|test)|pnpm install)": "package.json",
    r"go (build|test|mod|vet)": "go.mod",
    r"make": "Makefile",
    r"docker (buildx )?build .*\.$": "Dockerfile",
}
_READERS = r"python[\d.]*|node|(ba)?sh|cat|sed|kustomize|chmod"
_FILE_FLAGS = ("-f", "--filename", "--file", "-k", "--kustomize", "-r", "--requirement", "--values")
_SETS_UP = r"^[^.].*/(setup-[\w-]+|[\w-]+-(installer|login|setup)|harden-runner)$"
_FETCH_NOTHING = (
    rf"({PLAIN_PROGRAMS}|pip3?|pipx|apt-get|apk|aws e[ck][rs]|az (login|aks|acr)|gcloud (auth|container)|doctl"
    r"|git (rev-parse|describe|config|log)|python3? -m pip|npm (install|i) -g)( |$)"
)


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        for job in pipeline.jobs:
            # A runner of one's own keeps the files of its last run.
            if job.runner if job.platform == "github" else job.no_checkout and job.receives is not None:
                handed = [one for one in pipeline.every_job if one.id in (job.receives or ()) and one.artifacts]
                yield from () if handed else _first_use(model.files, job)


def _first_use(files: FileIndex, job: Job) -> Iterator[Finding]:
    made, aside = "", None
    for act in acts_of(job):
        if (path := _file_used(files, act)) and act.must_succeed and path.partition("/")[0] not in made:
            later = [step.uses.at for step in job.steps if step.uses and step.action == "actions/checkout"]
            cause = [at.labelled("checks out too late") for at in later[:1]]
            fix = "Move the checkout above it." if later else "Add `uses: actions/checkout` as the job's first step."
            if job.no_checkout:
                cause, fix = [job.no_checkout.labelled("fetches no files")], "Remove `GIT_STRATEGY` from this job."
            message = f"`{path}` is not there, since `{job.id}` has not checked the repository out"
            if aside:
                message = f"`{path}` is not there, since `{job.id}` has checked the repository out into `{aside.shown}`"
                cause, fix = [aside.at], "Remove `path` from the checkout, or set `working-directory`."
            yield Finding(message, fix, f"job {job.id}", (act.step.via[0] if act.step.via else act.at, *cause))
            return
        if act.command:
            if not re.match(_FETCH_NOTHING, act.line) or re.match("docker (cp|run)|helm (pull|fetch)", act.line):
                return
            made += act.line if act.command.writes or act.command.program == "mkdir" else ""
        elif act.step.action == "actions/checkout" and act.step.inputs.keys() & {"path", "repository"} == {"path"}:
            aside = act.step.inputs["path"]
            if not re.fullmatch(r"\w[\w-]*", aside.text) or any(step.via for step in job.steps):
                return
            made += f" {aside.text} "
        elif not act.is_plain_action and not re.search(_SETS_UP, act.step.action):
            return


def _file_used(files: FileIndex, act: Act) -> str | None:
    step, command = act.step, act.command
    if step.via:
        return "action.yml"
    if (
        not command
        and step.action == "actions/setup-node"
        and "cache" in step.inputs
        and not step.script.place.mounts[1:]
    ):
        return step.script.place.find("package.json", files)
    if not command:  # with no `context`, the action builds from git by itself
        context = step.inputs.get("context") if step.action == "docker/build-push-action" else None
        found = step.script.place.find(context.text, files) if context and not step.script.place.mounts[1:] else None
        return None if found is None else found or "Dockerfile"
    implied = (file for pattern, file in _IMPLIED.items() if re.match(rf"{pattern}(\s|$)", act.line))
    paths = (*_named(command), *implied, *(["."] if command.place.cwd != CHECKOUT else ()))
    place = command.place._replace(mounts=command.place.mounts[:1])  # without the checkouts into other folders
    return next(filter(None, (place.find(path, files) for path in paths)), None)


def _named(command: Command) -> list[str]:
    named = [value.text for value in command.options(*_FILE_FLAGS)] if command.program != "rm" else []
    operands = command.operands[1:]
    if re.fullmatch(_READERS, command.program) or command.args[:1] in (("upgrade",), ("install",)):
        # `k8s/*.yaml` needs its folder; a bare word may be a release's or a package's name.
        named += (re.sub(r"/[^/]*\*.*", "", word) for word in operands if re.search(r"[./]", word))
    named += (f"{word}/Chart.yaml" for word in operands[2:] if command.program == "helm")
    return [*named, *(word.text for word in command.words[:1] if "/" in word.text)]


_APPLY = "      - run: kubectl apply -f k8s/\n"

RULE = Rule(
    "ci/missing-checkout",
    "error",
    "A job uses the repository's files, and has not checked them out",
    "Each GitHub job starts in an empty folder, and so does a GitLab job with `GIT_STRATEGY: none`. Nothing is "
    "reported on a self-hosted GitHub runner, or after a step that may have fetched files.",
    Example(
        ".github/workflows/deploy.yml",
        JOB + _APPLY,
        JOB + "      - uses: actions/checkout@v4\n" + _APPLY,
        {"k8s/shop.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"},
    ),
    check,
)
