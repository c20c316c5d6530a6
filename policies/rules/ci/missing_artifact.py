import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from assertions.names import nearest
from policies.model.files import is_inside
from policies.model.pipeline import Job, Pipeline, Step
from policies.model.repository import Model
from policies.model.shell import CHECKOUT, Command
from policies.model.source import UNKNOWN, Value
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB
from policies.rules.ci._setup import PLAIN_PROGRAMS, acts_of

_UPLOAD, _DOWNLOAD = "actions/upload-artifact", "actions/download-artifact"
_READS = r"(cat|kubectl apply|helm upgrade|docker (image )?load|aws s3 (sync|cp)|scp|rsync|(terraform|tofu) apply) "
_MAKES_NOTHING = rf"({PLAIN_PROGRAMS}|apk|apt-get|aws e[ck][rs]|(terraform|tofu) init)( |$)"


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        made = [(job, path) for job in pipeline.every_job for path in _files_made(job)]
        for job in pipeline.jobs:
            is_whole = pipeline.triggers and "workflow_call" not in pipeline.triggers and not job.is_partial
            for step in job.steps if is_whole else ():
                if step.action == _DOWNLOAD and not step.tolerated and not step.inputs.keys() & {"run-id", "pattern"}:
                    yield from _download(pipeline, job, step)
            if made and (job.runner if job.platform == "github" else job.receives is not None):
                yield from _first_use(model, pipeline, job, made)


def _may_upload_unseen(jobs: list[Job], name: str) -> bool:
    """Other actions upload too, as do a called workflow that is not read and the rest of a large matrix."""
    actions = (one for job in jobs for one in job.steps if one.uses and not one.action.startswith("actions/"))
    return any(not job.steps or len(job.matrix) > 1 for job in jobs) or any(
        re.search("upload|artifact", one.action) or name in str(one.inputs) for one in actions
    )


def _download(pipeline: Pipeline, job: Job, step: Step) -> Iterator[Finding]:
    if not (wanted := step.inputs.get("name")) or not wanted.known or not wanted.text:
        return
    uploads = [
        (other, one.inputs.get("name") or Value("artifact", one.at))
        for other in pipeline.every_job
        for one in other.steps
        if one.action.startswith(_UPLOAD)
    ]
    fitting = [(other, name) for other, name in uploads if fnmatchcase(wanted.text, name.text.replace(UNKNOWN, "*"))]
    earlier = [*pipeline.before(job), job]
    is_uploaded = any(other.id == one.id for other, _ in fitting for one in earlier)
    if is_uploaded or step.condition or _may_upload_unseen(earlier, wanted.text):
        return
    if fitting:
        other, name = fitting[0]
        message = f"`{job.id}` downloads `{wanted.text}` without waiting for `{other.id}`, which uploads it"
        places = (wanted.at, name.at.labelled("uploaded here"))
        # After other jobs it is a race, which the upload may win each time.
        is_lost = not job.needs or any(one.id == job.id for one in pipeline.before(other))
        fix = f"Add `{other.id}` to the job's `needs`."
        yield Finding(message, fix, f"job {job.id}", places, "error" if is_lost else "warning")
        return
    near = nearest(wanted.text, (name.text for _, name in uploads), 0 if len(uploads) == 1 else 0.6)
    yield Finding(
        f"no job uploads an artifact called `{wanted.text}`, so its download fails",
        f"Did you mean `{near}`?" if near else "Upload it in a job that this one needs.",
        f"job {job.id}",
        (wanted.at, *[name.at.labelled("uploads this") for _, name in uploads if name.text == near][:1]),
    )


def _files_made(job: Job) -> Iterator[Value]:
    uploaded = (step.inputs["path"] for step in job.steps if step.action == _UPLOAD and "path" in step.inputs)
    written = (file for one in job.commands if one.place.cwd == CHECKOUT for file in _written_by(one))
    for value in (*job.artifacts, *uploaded, *written):
        for line in value.text.splitlines():
            path = posixpath.normpath(re.sub(r"/[^/]*\*.*", "", line.strip()))
            if re.fullmatch(r"\w[\w./-]*", path):
                yield value._replace(text=path)


def _written_by(command: Command) -> tuple[Value, ...]:
    saves = command.args[:1] in (("save",), ("plan",))
    return (*command.writes, *(command.options("-o", "--output", "-out") if saves else ()))


def _first_use(model: Model, pipeline: Pipeline, job: Job, made: list[tuple[Job, Value]]) -> Iterator[Finding]:
    handed = [other for other in pipeline.every_job if other.id in (job.receives or ())]
    kept = [path.text for other in handed for path in other.artifacts]
    if job.has_cache or any(re.search(r"^\.?/?$|^\*|\$", path) for path in kept):
        return
    seen = ""
    for act in acts_of(job):
        command = act.command
        if command and re.match(_READS, act.line) and act.must_succeed and command.place.cwd == CHECKOUT:
            for word in command.words[1:3] if "s3://" in str(command.args[2:3]) else command.words[1:]:
                path = posixpath.normpath(word.text.rpartition("=")[2] or ".")
                source = next((pair for pair in made if is_inside(path, pair[1].text) and pair[0].id != job.id), None)
                top = path.partition("/")[0]
                if not source or top in seen or model.files.is_file(path) or model.files.is_folder(source[1].text):
                    continue
                if not any(top in one or fnmatchcase(path, one) for one in kept) and not _is_told(
                    model, job, command, path
                ):
                    yield _finding(job, word, *source)
                    return
        is_plain = re.match(_MAKES_NOTHING, act.line) if command else act.is_plain_action
        if not (is_plain or act.line.strip() == "actions/checkout") or re.match("docker (cp|run|build)", act.line):
            return
        seen += act.line


def _is_told(model: Model, job: Job, command: Command, path: str) -> bool:
    """`kubectl/missing-file` reports what git does not ignore, in a job that is handed nothing."""
    return (
        command.program == "kubectl"
        and not model.files.may_exist(path)
        and not (job.platform == "gitlab" and job.needs)
    )


def _finding(job: Job, word: Value, maker: Job, made: Value) -> Finding:
    if job.platform == "github":
        fix = f"Upload it as an artifact in `{maker.id}`, and download it here."
    elif maker.id in (job.receives or ()):
        fix = f"Add it to the `artifacts: paths` of `{maker.id}`."
    else:
        fix = f"Add `{maker.id}` to the job's `needs` or `dependencies`, with its artifacts."
    message = f"`{made.text}` is made in `{maker.id}`, and never reaches `{job.id}`"
    return Finding(message, fix, f"job {job.id}", (word.at, made.at.labelled("made here")))


_STEPS = JOB + "      - {uses: actions/upload-artifact@v4, with: {name: site, path: dist}}\n"

RULE = Rule(
    "ci/missing-artifact",
    "error",
    "A job uses a file or an artifact of another job that never reaches it",
    "Jobs share no files. On GitHub one must upload, and the other wait for it and download under the same name. On "
    "GitLab the file must be among the `artifacts` of a job that `needs` and `dependencies` do not cut off.",
    Example(
        ".github/workflows/deploy.yml",
        _STEPS + "      - {uses: actions/download-artifact@v4, with: {name: dist}}\n",
        _STEPS + "      - {uses: actions/download-artifact@v4, with: {name: site}}\n",
    ),
    check,
)
