from collections.abc import Iterator

from policies.model.loading.moves import Move, Moves
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.image._loading import finding


def check(model: Model) -> Iterator[Finding]:
    broken: set[str] = set()
    for process in model.processes:
        dockerfile = process.dockerfile
        if dockerfile and dockerfile.path not in broken and (move := Moves(model, process, dockerfile).first()):
            broken.add(dockerfile.path)
            fix = f"Build the packages on {move.final.name}, or run them on {move.origin.name}."
            if move.fault == "fetched":
                fix = f"Use Python {move.version} for both stages, or ask uv for the images' own version."
            elif move.fault in ("interpreter", "not-searched"):
                fix = "Use one kind of image for both stages, or name the packages in `PYTHONPATH` and start `python3 -m`."
            sides = (move.origin.at.labelled("built on this"), *move.sides)
            yield finding(_message(move), fix, move.final, sides, move.is_sure)


def _message(move: Move) -> str:
    origin, final, built = move.origin, move.final, f"{move.language} {move.version}"
    runs = final.node if move.language == "Node" else final.python[1]
    fails = f"so loading `{move.package}` will fail"
    return {
        "folder": f"packages are installed for {built} and copied into a stage with Python {runs}, which will not find them",
        "interpreter": f"the copied packages start `{origin.python[0]}/python3`, which {final.name} lacks, so the command will not start",
        "fetched": f"uv downloads {built}, since {origin.name} has another, and the copied virtual environment links to that download, so the command will not start",
        "not-searched": f"the packages are copied to `site-packages` under `/usr/local`, where the Python of {final.name} will not look",
        "libc": f"packages are installed for {origin.system.libc} and copied into a stage with {final.system.libc}, {fails}",
        "abi": f"packages are compiled for {built} and copied into a stage with {move.language} {runs}, {fails}",
        "wheels": f"wheels are built on {origin.name}, and those that `{move.package}` needs do not fit {final.name}, so installing them will fail",
    }[move.fault]


_DOCKERFILE = """\
FROM python:3.12-slim AS build
RUN python -m venv /opt/venv && /opt/venv/bin/pip install flask gunicorn

FROM python:{}-slim
COPY --from=build /opt/venv /opt/venv
CMD ["/opt/venv/bin/gunicorn", "shop:app"]
"""

RULE = Rule(
    "image/foreign-packages",
    "error",
    "Packages are installed for another interpreter or libc than the final stage has",
    "A virtual environment holds no Python: it links to the one that made it, and keeps its packages in a folder "
    "named for that minor version. Compiled packages, of Python or of Node, also need the libc that they were "
    "installed for, so they do not move between Debian and Alpine. Packages in pure Python or JavaScript do.",
    Example("Dockerfile", _DOCKERFILE.format("3.13"), _DOCKERFILE.format("3.12")),
    check,
)
