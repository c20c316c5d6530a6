"""The project's own env.py and models. They run only in a child process, on the project's interpreter."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from migrations_check.address import Address
from policies.model.database.migration import History
from policies.model.database.schema import Catalog
from policies.rule import Gap


class Project(NamedTuple):
    root: str  # the repository's folder on disk; the history's paths are relative to it
    history: History  # only its models are read, if its tool is not Alembic
    python: str | None = None  # the interpreter that the user named
    url_env: str | None = None
    models: Sequence[str] = ()  # `package.module:Base`, in the place of env.py's
    folder: str = ""  # gate.yaml's
    x_arguments: Sequence[str] = ()  # as for `alembic -x`
    is_quiet: bool = False  # the child's output is dropped


class Declared(NamedTuple):
    history: History  # with env.py's real version table, and Alembic's own graph where the files did not tell
    models: Catalog | None
    gaps: Sequence[Gap] = ()
    search_path: tuple[str, ...] = ()  # where env.py sets one
    databases: int = 1  # that env.py migrates


class Ran(NamedTuple):
    status: int
    error: str = ""  # why it failed, on one line, with no password and no row's values
    failed_in: str = ""  # the revision that was running
    stopped_by: str = ""  # `timeout`, or the signal that the gate passed on
    code: str = ""  # the driver's: an SQLSTATE, MySQL's number or SQLite's name
    exception: str = ""  # its class
    place: str = ""  # the project's last line before it, as `path:line`


def declared_by(project: Project, address: Address, timeout: float) -> Declared:
    """It never reaches the database, whose address only tells the dialect. Raises `CannotAsk`."""
    from migrations_check.project.declared import ask_for_declarations

    return ask_for_declarations(project, address, timeout)


def run_alembic(
    project: Project,
    address: Address,
    command: Literal["upgrade", "downgrade"],
    target: str,
    timeout: float | None = None,
) -> Ran:
    """Against `address` and no other database, whatever env.py names. Its output goes to stderr, without secrets."""
    from migrations_check.project.asking import ask_child
    from migrations_check.project.declared import count_databases

    if (databases := count_databases(project, address)) > 1:
        remedy = "give the command, as in `gate db migrate -- alembic upgrade heads`"
        why = f"env.py migrates {databases} databases, and the gate lets it reach only one; {remedy}"
        return Ran(1, why, exception="Refused")
    answer = ask_child(project, address, {"task": command, "revision": target}, timeout)
    failure = {name: answer.data.get(name, "") for name in ("failed_in", "code", "exception", "place")}
    return Ran(answer.status, answer.error, stopped_by=answer.stopped_by, **failure)
