import re
from collections.abc import Iterator

from policies.model.contents.view import image_files
from policies.model.image import Dockerfile
from policies.model.loading.dependencies import Dependencies
from policies.model.loading.native import LIBRARIES
from policies.model.loading.runtime import Runtime
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.image._loading import finding


def check(model: Model) -> Iterator[Finding]:
    for dockerfile in model.dockerfiles:
        dependencies = Dependencies(model, dockerfile)
        for name in sorted(LIBRARIES.keys() & dependencies.declared.keys()):
            yield from _lack(model, dockerfile, dependencies, name)


def _lack(model: Model, dockerfile: Dockerfile, dependencies: Dependencies, name: str) -> Iterator[Finding]:
    library, final, declared = LIBRARIES[name], Runtime(dockerfile, dockerfile.final), dependencies.declared
    contents = image_files(dockerfile, model.files).stages[dockerfile.final.number]
    installs = (piece.install for piece in contents.present if piece.install.language == "python")
    if contents.opaque or not final.base or not any(one.for_application or name in one.names for one in installs):
        return
    if library.instead in declared or "binary" in declared[name].extras or final.may_have_library(library.given_by):
        return
    if final.is_full and (library.is_in_full_image or final.base.has("git") is None):
        return
    runtimes = [Runtime(dockerfile, stage) for stage in dockerfile.used]
    had = [
        command.at.labelled(label)
        for runtime in runtimes
        for label, packages in (("only this stage has it", runtime.packages), ("removed here", runtime.removed))
        for package, command in packages.items()
        if re.fullmatch(library.given_by, package)
    ]
    # With no headers anywhere it is the build that fails.
    if library.is_built and not had and not any(one.is_full and one.python_folder for one in runtimes):
        return
    loaded = dependencies.loading(library.module)
    if loaded or library.is_built:
        package = library.on_alpine if final.system.family == "alpine" else library.on_debian
        instead = f", or depend on `{library.instead}` in its place" if library.instead else ""
        yield finding(
            f"`{name}` loads `{library.name}`, which the final stage lacks, so importing it will fail",
            f"Install `{package}` in the final stage{instead}.",
            final,
            (*had[:1], declared[name].at.labelled("declared here"), loaded),
            is_sure=bool(loaded),
        )


_DOCKERFILE = """\
FROM python:3.12 AS build
RUN pip install --prefix=/install {}

FROM python:3.12-slim
COPY --from=build /install /usr/local
COPY job.py .
CMD ["python", "job.py"]
"""

RULE = Rule(
    "image/missing-library",
    "error",
    "A Python package needs a shared library that the final stage lacks",
    "psycopg, mysqlclient, OpenCV, python-magic, pyodbc and WeasyPrint load a library of the system. It is lost when "
    "only the build stage installs it, or when it is removed along with the compilers. The build passes, and the "
    "import fails. It is a warning when no code that the container starts is seen to load the package.",
    Example(
        "Dockerfile",
        _DOCKERFILE.format("psycopg2"),
        _DOCKERFILE.format("psycopg2-binary"),
        {"job.py": "import psycopg2\n"},
    ),
    check,
)
