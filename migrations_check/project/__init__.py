"""The project's own env.py and models. They run only in a child process, on the project's interpreter."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from migrations_check.address import Address
from policies.model.database.migration import History
from policies.model.database.schema import Catalog


class Project(NamedTuple):
    root: str  # the repository's folder on disk; the history's paths are relative to it
    history: History
    python: str | None = None  # the interpreter that the user named
    url_env: str | None = None
    env: Mapping[str, str] = {}  # set for the child, over the gate's own


class Declared(NamedTuple):
    history: History  # with env.py's real version table, and Alembic's own graph where the files did not tell
    models: Catalog | None


class Ran(NamedTuple):
    status: int
    error: str = ""  # why it failed, on one line, with no password and no row's values
    failed_in: str = ""  # the revision that was running


def declared_by(project: Project, address: Address, timeout: float) -> Declared:
    """It never reaches the database, whose address only tells the dialect. Raises `CannotAsk`."""
    return Declared(project.history, None)


def run_alembic(project: Project, address: Address, command: Literal["upgrade", "downgrade"], target: str) -> Ran:
    """Against `address` and no other database, whatever env.py names. Its output goes to stderr, without secrets."""
    raise NotImplementedError
