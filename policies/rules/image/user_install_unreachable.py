from collections.abc import Iterator

from policies.model.contents.failures import Failure, failures
from policies.model.contents.paths import top
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Example, Finding, Rule
from policies.rules.image._failures import finding

# By a part of the folder's name: how to put that kind of install where every user can reach it.
_MOVE_IT = {
    "/pypoetry/virtualenvs": "Set `POETRY_VIRTUALENVS_IN_PROJECT=true` before `poetry install`.",
    "/virtualenvs": "Set `PIPENV_VENV_IN_PROJECT=1` before the install, or install with `--system`.",
    "/pypoetry": "Set `POETRY_HOME=/opt/poetry` for the installer, and put its `bin` on `PATH`.",
    "/uv/python": "Set `UV_PYTHON_INSTALL_DIR=/opt/python` before uv runs, or start from an image that has Python.",
    "/uv/tools": "Set `UV_TOOL_DIR=/opt/uv-tools` and `UV_TOOL_BIN_DIR=/usr/local/bin` before the install.",
    "/pipx": "Set `PIPX_HOME=/opt/pipx` and `PIPX_BIN_DIR=/usr/local/bin` before the install.",
    "/.nvm": "Set `NVM_DIR=/opt/nvm` before installing nvm, or start from a `node` image.",
}


def check(model: Model) -> Iterator[Finding]:
    for failure in failures(model):
        kind, piece = failure.obstacle
        if kind == "absent":
            continue
        folder = top(piece.path)
        by_user = kind not in ("off-path", "moved")
        places = (
            piece.moved and piece.moved.labelled(f"put in {folder}"),
            piece.install.command.at.labelled("installed here" if piece.moved else f"installed in {folder}"),
            (at := failure.user_at) and at.labelled(f"runs as {failure.account.name}") if by_user else None,
        )
        yield finding(failure, _cause(failure, folder), _fix(failure, folder), places)


def _cause(failure: Failure, folder: str) -> str:
    user, path = f"user `{failure.account.name}`", failure.obstacle.piece.path
    home = "" if UNKNOWN in failure.home else f", `{failure.home}`"
    return {
        "closed": f"the install is in `{folder}`, but the container runs as {user}, who may not enter `/root`",
        "other-home": f"the install is in `{folder}`, but {user} looks under its own home{home}",
        "off-path": f"the program is in `{path.replace(UNKNOWN, '…')}`, which is not where the command looks for it",
        "moved": f"the virtual environment is moved to `{folder}`, but its scripts name the Python in its old place",
        "not-searched": f"the install is in `{folder}`, where the Python that the container starts does not look",
    }[failure.obstacle.kind]


def _fix(failure: Failure, folder: str) -> str:
    kind, piece = failure.obstacle
    install, home = piece.install, failure.home
    if kind == "moved":
        return "Make the virtual environment at the path that it has in the final stage, or start with `python -m`."
    lands_at = piece.leans_on or piece.path
    if advice := next((advice for part, advice in _MOVE_IT.items() if part in lands_at), None):
        return advice
    if kind == "off-path" or (kind == "not-searched" and install.kind == "venv"):
        return f'Add `ENV PATH="{folder}/bin:$PATH"` to the final stage, or start the program by its full path there.'
    if kind == "not-searched":
        return "Put the packages under `/usr/local`, or add their folder to `PYTHONPATH`."
    if install.kind != "user":
        return "Install it outside any home, in `/usr/local` or `/opt`, and put that `bin` on `PATH`."
    if piece.moved and UNKNOWN not in home and home not in ("/", "/nonexistent"):
        return f"Copy it to `{home}/.local` and put that `bin` on `PATH`, or use a virtual environment in `/opt/venv`."
    if piece.moved:
        return "Install into a virtual environment in `/opt/venv`, copy that, and put its `bin` on `PATH`."
    return "Install as root without `--user`, or into a virtual environment in `/opt/venv` whose `bin` is on `PATH`."


_DOCKERFILE = """\
FROM python:3.12-slim
RUN useradd --create-home app
COPY requirements.txt .
RUN pip install {}-r requirements.txt
USER app
CMD ["gunicorn", "shop:app"]
"""

RULE = Rule(
    "image/user-install-unreachable",
    "error",
    "Packages are in the image, but not where the running command can reach them",
    "`pip install --user`, pipx, Poetry, Pipenv, uv, nvm, `go install` and `cargo install` all write under the home of "
    "the user who runs them. The build passes, and the container fails as it starts: another user has another home, "
    "and may not enter `/root` at all. The gate follows each install through `COPY --from`, `USER`, `HOME`, `PATH`, "
    "`PYTHONPATH`, `gosu` and a pod's `runAsUser`, and reports it when the container's command needs it and cannot get "
    "to it. It is a warning when the base image or a build step is not known well enough to be sure.",
    Example("Dockerfile", _DOCKERFILE.format("--user "), _DOCKERFILE.format(""), {"requirements.txt": "gunicorn\n"}),
    check,
)
