import posixpath
from collections.abc import Iterator

from policies.model.pod.writing import Refusal, refusals
from policies.model.repository import Model
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule, example_pod
from policies.rules.wiring._containers import joined
from policies.wording import listed


def check(model: Model) -> Iterator[Finding]:
    by_cause = grouped(((id(one.write.process), one.why, one.at), one) for one in refusals(model))
    yield from joined(map(_finding, by_cause.values()))


def _finding(alike: list[Refusal]) -> Finding:
    first = max(alike, key=lambda one: one.is_sure)
    write, pod = first.write, first.confinement
    whose = pod.name if pod else "the container"
    folders = listed(sorted({_folder(one) for one in alike})[:4], "and")
    # A volume there would hide the application.
    is_over_code = bool(write.process.dockerfile) and write.command and write.command.place.cwd == _folder(first)
    elsewhere = "another folder, and mount an `emptyDir` there"
    if first.why == "root":
        cause = f"{whose} has a read-only root and no volume there"
        fix = f"Write to {elsewhere}" if is_over_code else f"Mount an `emptyDir` at {folders}"
    elif first.why == "mount":
        cause, fix = f"{whose} mounts that read-only", "Write somewhere else, or copy the files to an `emptyDir`"
    elif first.why == "claim":
        cause = f"{whose} runs as `{first.user}`, and a new volume belongs to root"
        fix, write = "Set `fsGroup` in the pod's `securityContext`", write._replace(advice="")
    else:
        cause = f"{whose} runs as `{first.user}`, who may not write there"
        fix = f"Give {folders} to that user in the image, with `chown`, or "
        fix += f"write to {elsewhere}" if is_over_code else "mount an `emptyDir` there"
    sides = [first.owned_at and first.owned_at.labelled("not for that user")]
    sides += (one.write.at.labelled(f"writes {one.path}") for one in alike)
    return Finding(
        f"{write.what} `{first.path}`, but {cause}, so that will {'' if first.is_sure else 'probably '}fail",
        f"{fix}{', or ' + write.advice if write.advice else ''}.",
        write.process.subject,
        tuple(filter(None, (first.at, *sides))),
        "error" if first.is_sure else "warning",
    )


def _folder(refusal: Refusal) -> str:
    folder, name = posixpath.split(refusal.path)
    is_file = "." in name[1:] or name == "celerybeat-schedule"
    return folder if is_file and folder != "/" else refusal.path


_DOCKERFILE = 'FROM python:3.12-slim\nRUN pip install gunicorn\nCMD ["gunicorn", {}"shop:app"]\n'

RULE = Rule(
    "wiring/unwritable-path",
    "error",
    "A container writes, as it starts, where its root is read-only or its user may not",
    "gunicorn, nginx, `uv run`, Celery's beat, an entrypoint script, a log file and SQLite all write at start. The "
    "path is held against `readOnlyRootFilesystem`, the pod's volumes, and the owners and modes that the Dockerfile "
    "leaves, for the user that `runAsUser` or `USER` picks. It is a warning when the script would go on, when a "
    "setting out of sight may move the file, and for an image that no manifest deploys.",
    Example(
        "Dockerfile",
        _DOCKERFILE.format(""),
        _DOCKERFILE.format('"--worker-tmp-dir=/dev/shm", '),
        {"k8s/web.yaml": example_pod("image: web:1, securityContext: {readOnlyRootFilesystem: true}")},
    ),
    check,
)
