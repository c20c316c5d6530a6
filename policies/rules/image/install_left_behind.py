from collections.abc import Iterator

from policies.model.contents.failures import failures
from policies.model.contents.paths import top
from policies.model.image import Copy
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.image._failures import finding


def check(model: Model) -> Iterator[Finding]:
    for failure in failures(model):
        kind, piece = failure.obstacle
        if kind != "absent":
            continue
        final = failure.dockerfile.final
        folder = piece.path if piece.path.endswith("/local/bin") else top(piece.path)
        installed = piece.install.command.at.labelled(f"installed in {folder}")
        if piece.gone:
            cause = f"what is installed in `{folder}` does not stay in the image"
            fix = f"Leave `{folder}` out of this line, or install somewhere else."
            yield finding(failure, cause, fix, (piece.gone, installed))
            continue
        copies = [step.at for step in final.steps if isinstance(step, Copy) and step.stage is not None]
        places = [copy.labelled("this does not bring it") for copy in copies] or [final.at.labelled("starts afresh")]
        cause = f"what an earlier stage installs in `{folder}` is never copied to the final stage"
        fix = (
            f"Copy `{folder}` with `COPY --from`, to a place that the command searches, or install in the final stage."
        )
        yield finding(failure, cause, fix, (*places, installed))


_DOCKERFILE = """\
FROM python:3.12 AS build
RUN pip install gunicorn flask

FROM python:3.12-slim
COPY --from=build {0} {0}
CMD ["gunicorn", "shop:app"]
"""

RULE = Rule(
    "image/install-left-behind",
    "error",
    "The container's command needs packages that never reach the final stage",
    "A stage starts from its own `FROM`, and holds only what `COPY --from` brings from an earlier one. The usual "
    "slips are copying `site-packages` without the console scripts in `bin`, a virtual environment without the Python "
    "that uv downloaded for it, or a Node server without `node_modules`; and installing into a cache mount, or into a "
    "folder that a later line deletes. Nothing is reported when the base image or a build step may supply them.",
    Example(
        "Dockerfile", _DOCKERFILE.format("/usr/local/lib/python3.12/site-packages"), _DOCKERFILE.format("/usr/local")
    ),
    check,
)
