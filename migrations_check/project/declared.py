"""What the project declares, from the child's plain data into the model's types."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from migrations_check.address import Address, parse_address
from migrations_check.checks.drift import COMPARISON
from migrations_check.errors import CannotAsk
from migrations_check.project import Declared, Project
from migrations_check.project.asking import ask_child, without_passwords
from policies.model.database.migration import History, Operation, Revision
from policies.model.database.schema import Catalog, CheckConstraint, Column, ForeignKey, Index, Table, TableName
from policies.model.source import Location
from policies.rule import Gap

_NO_DATABASE = "stand_in"  # env.py may take it from the URL, and name it as a schema
_MOST_SECONDS = 120  # importing takes seconds; what takes longer waits for a server

_LOOP = re.compile(r"^\s*(async )?for \w.* in .*[:(\[]\s*(#.*)?$", re.M)
_CONNECTION = re.compile(r"\.(connect|begin)\(")

_Data = Mapping[str, Any]


def ask_for_declarations(project: Project, address: Address, timeout: float) -> Declared:
    history = project.history
    task = {"task": "declare", "models": list(project.models), "wants_graph": not history.is_complete}
    answer = ask_child(project, address, task, min(timeout, _MOST_SECONDS), instead=_nowhere(address))
    if answer.stopped_by not in ("", "timeout"):  # it was meant for the gate
        raise KeyboardInterrupt
    data = answer.data
    if answer.error and "revisions" not in data and "version_table" not in data:
        raise CannotAsk(_unread(project, answer.error), "project")
    history = _completed(history, data, project.root)
    if answer.error:
        return Declared(history, None, [Gap(COMPARISON, _unread(project, answer.error), is_needed=True)])
    gaps = [*_gaps(data, address)]
    return Declared(history, _catalog(data["tables"]), gaps, tuple(data.get("search_path", ())), data["databases"])


def count_databases(project: Project, address: Address) -> int:
    """Ahead of a run, in which the first would be migrated, into the target, before the second is refused."""
    try:
        with open(os.path.join(project.root, project.history.folder, "env.py"), errors="replace") as file:
            source = file.read()
        is_plain = not _LOOP.search(source) and len(_CONNECTION.findall(source)) < 2  # spares most runs a process
        return 1 if is_plain else ask_for_declarations(project._replace(models=()), address, _MOST_SECONDS).databases
    except (OSError, CannotAsk):  # the run will tell
        return 1


def _nowhere(address: Address) -> Address:
    """Of the same dialect and driver. With it, not even a program that the project starts can find the database."""
    scheme = ("mariadb" if address.url.startswith("mariadb") else address.dialect) + f"+{address.driver}".rstrip("+")
    if address.dialect == "sqlite":
        return parse_address(f"{scheme}:///{tempfile.gettempdir()}/infragate-stand-in.db")
    return parse_address(f"{scheme}://gate:stand-in@database.invalid/{_NO_DATABASE}")


def _unread(project: Project, why: str) -> str:
    return f"{'`database.models`' if project.models else 'env.py'} could not be loaded: {why}"


def _gaps(data: _Data, address: Address) -> Iterator[Gap]:
    remedy = "name them as `database.models` in gate.yaml"
    if not data["tables"] and data["databases"] > 1:
        yield Gap(COMPARISON, f"env.py migrates {data['databases']} databases; for this one's models, {remedy}")
    elif not data["tables"] and "stopped" not in data:
        yield Gap(COMPARISON, f"env.py gives no models as `target_metadata`; if there are any, {remedy}")
    elif stopped := data.get("stopped"):
        why = without_passwords(f"the application stopped at {stopped['place']}: {stopped['error']}", address)
        yield Gap("any models that the application loads late", why, is_needed=not data["tables"])


def _completed(history: History, data: _Data, root: str) -> History:
    if table := data.get("version_table"):
        name = _named(table[0] or "alembic_version", table[1] or "")
        history = history._replace(version_table=name, is_version_table_known=True)
    if "revisions" not in data:
        return history
    by_path = {revision.at.path: revision for revision in history.revisions.values()}
    revisions = {}
    for one in data["revisions"]:
        path = os.path.relpath(one["path"], os.path.realpath(root))
        read = history.revisions.get(one["id"]) or by_path.get(path) or _unread_revision(Location(path))
        links: _Data = {name: tuple(one[name]) for name in ("parents", "depends_on", "labels")}
        revisions[one["id"]] = read._replace(id=one["id"], **links)
    return history._replace(revisions=revisions, is_complete=True)


def _unread_revision(at: Location) -> Revision:
    return Revision("", at, operations=[Operation("unknown", at)], has_downgrade=True)


def _named(name: str, schema: str) -> TableName:
    return TableName(name, "" if schema == _NO_DATABASE else schema)


def _catalog(tables: Sequence[_Data]) -> Catalog | None:
    described = {_named(*table["name"]): table for table in tables}
    keys = (_key(name, key) for name, table in described.items() for key in table["keys"])
    return Catalog({name: _table(name, table) for name, table in described.items()}, tuple(keys)) if tables else None


def _table(name: TableName, table: _Data) -> Table:
    return Table(
        name,
        {column["name"]: _column(column) for column in table["columns"]},
        tuple(Index(**_typed(index)) for index in table["indexes"]),
        tuple(CheckConstraint(*check) for check in table["checks"]),
        at=table["at"] and Location(*table["at"]),
        is_made_on_load=table["is_made"],
    )


def _column(column: _Data) -> Column:
    return Column(**{**_typed(column), "sequence": column["sequence"] and TableName(*column["sequence"])})


def _key(child: TableName, key: _Data) -> ForeignKey:
    return ForeignKey(**{**_typed(key), "parent": _named(*key["parent"])}, child=child, origin="models")


def _typed(fields: _Data) -> dict[str, Any]:
    tuples = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    return {**tuples, "at": fields["at"] and Location(*fields["at"])}
