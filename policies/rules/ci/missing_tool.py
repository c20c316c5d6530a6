import re
from collections.abc import Iterator, Sequence

from policies.model.package_table import known
from policies.model.pipeline import UNTAGGED, Job, Pipeline
from policies.model.repository import Model
from policies.model.runners import OF_NODE, OF_PYTHON, lacks, tool_image
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB
from policies.rules.ci._setup import PLAIN_PROGRAMS, Act, acts_of, is_followed

# Other words by which a step may bring a program.
_BROUGHT_BY = {
    "kubectl": "kube|k8s|cloud-sdk|gcloud components|aks install",
    "envsubst": "gettext",
    "pnpm": "corepack",
    "yarn": "corepack|node",
    "gcloud": "cloud-sdk|cloud-cli",
    "az": "azure",
    "flyctl": "fly",
    **dict.fromkeys(("python", "python3", "pip", "pip3"), "py|pip|aws"),
    **dict.fromkeys(("node", "npm", "npx"), "node|npm"),
    "uvx": "uv",
}
_INSTALLS_BY_NAME = r"(sudo )?(apk|apt(-get)?|pipx|(python3? -m |uv )?pip3?|npm|yarn|pnpm|uv|poetry|go|corepack) "
_FETCHES = r"(sudo )?(curl|wget|git|aws|az|gcloud|tar|unzip|mv|cp|install|rm|npx|python3? (manage\.py|--?[vV]))"
# Packages that bring none of the everyday programs but their own.
_SMALL = "add|update|install|curl|wget|jq|git|gettext(-base)?|openssl|ca-certificates|kubectl|helm|docker(-cli)?|tar"
_ENTRYPOINT_FIX = 'Write the image as `{name: ..., entrypoint: [""]}`.'


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        for job in pipeline.jobs:
            if finding := _unusable_image(pipeline, job) or _first_missing(model, job) or _no_daemon(pipeline, job):
                yield finding
            yield from _not_executable(model, job)


def _first_missing(model: Model, job: Job) -> Finding | None:
    earlier: list[Act] = []
    for act in acts_of(job):
        program = _program(act)
        if program and act.must_succeed and lacks(job, program) and not _may_bring(model, earlier, program):
            place = f"`{job.container.image.shown}`" if job.container else f"the `{job.runner}` runner"
            image = [job.container.image.at.labelled(f"has no `{program}`")] if job.container else []
            fix = "Install it in an earlier step of this job" + (", or use an image that has it." if image else ".")
            if manager := _manager(earlier, program):
                fix = f"The project's programs are not on PATH: run it as `{manager} {program}`."
            return Finding(
                f"`{program}` is not found: {place} lacks it, and `{job.id}` has not put it on PATH",
                fix,
                f"job {job.id}",
                (*act.places, *image),
                # A runner with tags may be one that runs scripts on its own machine, and ignores the image.
                "error" if job.runner or job.platform == "github" else "warning",
            )
        earlier.append(act)
    return None


def _program(act: Act) -> str:
    """The one that is looked up on the job's own PATH."""
    command = act.command
    if (
        not command
        or "PATH" in command.env.values
        or any(at.path.endswith("package.json") for at in (command.at, *command.via))
    ):
        return ""
    if wrappers := [one for one in command.wrappers if one not in ("sudo", "env", "timeout", "time", "exec")]:
        return wrappers[0].split()[0]
    if re.fullmatch("python3?", command.program) and command.args[:2] == ("-m", "alembic"):
        return "alembic"
    return command.words[0].text


def _manager(earlier: Sequence[Act], program: str) -> str:
    """How to reach a program that was installed into the project's own environment."""
    lines = "\n".join(act.line for act in earlier)
    if program in OF_NODE:
        return "npx" if re.search(r"(?m)^(npm|pnpm|yarn)\b", lines) else ""
    found = re.search(r"(?m)^(poetry|uv|pipenv|pdm) (install|sync)", lines) if program in OF_PYTHON else None
    return f"{found[1]} run" if found and found[1] != program else ""


def _may_bring(model: Model, earlier: Sequence[Act], program: str) -> bool:
    names = "|".join(filter(None, (re.escape(OF_PYTHON.get(program, program)), _BROUGHT_BY.get(program))))
    for act in earlier:
        line, command = act.line, act.command
        settings = " ".join(act.step.env.values)
        if re.search(rf"(?i){names}", line) and not re.match(r"(echo|sed|actions/setup-\w+ .*cache=)", line):
            return True
        if re.search(
            r"(?i)GITHUB_PATH|virtualenvs.create|activate-env|UV_PROJECT_ENV", f"{act.step.reads} {line} {settings}"
        ):
            return True
        if not command:
            if not act.is_plain_action and act.step.action not in ("actions/checkout", "actions/download-artifact"):
                return True
        elif re.match(_INSTALLS_BY_NAME, line):
            if _may_install(model, act, program):
                return True
        elif not (re.fullmatch(PLAIN_PROGRAMS, command.program) or is_followed(act)):
            if (
                not re.match(_FETCHES, line)
                or (re.search(r"bin\b|\ufffc", line)
                and command.program not in ("aws", "git"))
            ):
                return True
    return False


def _may_install(model: Model, act: Act, program: str) -> bool:
    """Whether a package manager may bring the program without naming it."""
    assert act.command
    operands = act.command.operands[1:]
    if "\ufffc" in "".join(operands):
        return True
    if act.command.program in ("apk", "apt", "apt-get"):
        return not all(re.fullmatch(_SMALL, name) for name in operands)
    if not re.search(r"\bpip3? (install|sync)", act.line) or program not in OF_PYTHON:
        return False
    package = OF_PYTHON[program]
    if any(re.search(r"[./]", name) and not re.search("[=<>]", name) for name in operands):  # the project's own lists
        return not _is_in_no_list(model, package)
    return not all(_stands_alone(re.split(r"[=<>\[]", name)[0], package) for name in operands[1:])


def _is_in_no_list(model: Model, package: str) -> bool:
    """Only for the managers, which no library brings in."""
    lists = [found for found in model.packages if found.kind == "project"]
    is_listed = any(package in one.name for found in lists for one in (*found.declared, *found.locked))
    return (
        package in ("poetry", "uv", "pipenv")
        and bool(lists)
        and not is_listed
        and not any(one.unknown for one in lists)
    )


def _stands_alone(name: str, package: str) -> bool:
    entry = known(name)
    return name in ("install", "pip", "poetry", "uv", "pipenv", "wheel") or bool(
        entry and not entry.needs and name != package
    )


def _not_executable(model: Model, job: Job) -> Iterator[Finding]:
    for act in acts_of(job) if job.platform == "gitlab" or job.runner.startswith(("ubuntu", "macos")) else ():
        if re.search(r"chmod|download-artifact|actions/checkout .*\b(ref|repository)=", act.line):
            return
        if (command := act.command) and "/" in command.words[0].text and not command.wrappers and act.must_succeed:
            path = command.place.find(command.words[0].text, model.files)
            if path and model.files.is_file(path) and model.files.is_executable(path) is False:
                message = f"`{path}` is not executable in git, so running it fails with `Permission denied`"
                yield Finding(message, f"Run `git update-index --chmod=+x {path}`.", f"job {job.id}", act.places)


def _unusable_image(pipeline: Pipeline, job: Job) -> Finding | None:
    container = job.container
    if job.platform != "gitlab" or not container or not job.steps or not (image := tool_image(container.image.text)):
        return None
    name, subject, places = container.image.shown, f"job {job.id}", (container.image.at,)
    if not image.has_shell:
        return Finding(f"`{name}` has no shell to run the job's script", "Use an image that has one.", subject, places)
    if not image.entrypoint or not container.keeps_entrypoint:
        return None
    # Runners on Kubernetes ignore an image's entrypoint. Where another job clears one, these runners do not.
    clears = any(
        one.container and not one.container.keeps_entrypoint and one.runner == job.runner for one in pipeline.every_job
    )
    message = (
        f"the entrypoint of `{name}` is `{image.entrypoint}`, which is given the job's shell as arguments and fails"
    )
    is_sure = bool(job.runner) and (clears or job.runner != UNTAGGED)
    return Finding(message, _ENTRYPOINT_FIX, subject, places, "error" if is_sure else "warning") if job.runner else None


def _no_daemon(pipeline: Pipeline, job: Job) -> Finding | None:
    """A runner of one's own may share its daemon's socket, but then no job would start another."""
    if job.platform != "gitlab" or not job.runner or not job.container or job.services or job.receives is None:
        return None
    for act in acts_of(job):
        if "dockerd" in act.line or re.match("docker (context|buildx create|-H)", act.line):
            break
        if act.must_succeed and re.match("docker (build|push|pull|run|tag|compose)", act.line):
            host = act.step.env.values.get("DOCKER_HOST")
            if host and not host.text.startswith("tcp://docker:"):
                break
            others = (one for other in pipeline.every_job if other.runner == job.runner for one in other.services)
            is_sure = bool(host) or job.runner != UNTAGGED or any("dind" in one.image.text for one in others)
            message = f"`{job.id}` has Docker's client and no daemon to talk to"
            fix = "Add `services: [docker:dind]` to the job."
            return Finding(message, fix, f"job {job.id}", act.places, "error" if is_sure else "warning")
    return None


_INSTALL = "      - run: poetry install\n"

RULE = Rule(
    "ci/missing-tool",
    "error",
    "A job runs a program that its runner or image lacks, and that it never installs",
    "Each job starts afresh. The gate knows GitHub's Ubuntu runners, the common base images and the images of Docker, "
    "kubectl, Helm, Terraform and the AWS CLI. Any other runner or image, and anything after an action or a command "
    "that may install programs, is unknown. A script without git's executable bit is reported too. So are, on "
    "GitLab, an image whose entrypoint is its tool and "
    "Docker with no daemon; these are warnings unless the pipeline shows what kind of runner it has.",
    Example(".github/workflows/deploy.yml", JOB + _INSTALL, JOB + "      - run: pipx install poetry\n" + _INSTALL),
    check,
)
