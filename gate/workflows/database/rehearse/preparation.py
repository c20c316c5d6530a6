"""Brings a scratch database to where production is: the old schema, with rows."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from gate.errors import CannotCheck, UsageError
from gate.workflows.database.rehearse.start import Start
from gate.workflows.database.setting import Setting
from migrations_check.checks.revision import stamps_of
from migrations_check.database import Database, open_database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Expected, Inspection, inspection_of
from migrations_check.orphans import keys_of
from migrations_check.project import Project, Ran, run_alembic
from migrations_check.rehearsal.causes import obstacle_in
from migrations_check.rehearsal.dumps import restore
from migrations_check.rehearsal.dumps.files import Dump
from migrations_check.rehearsal.extensions import provide_extensions
from migrations_check.rehearsal.rows.filling import Recipe, fill
from migrations_check.rehearsal.scratch import Scratch
from migrations_check.sql import text_literal
from migrations_check.writer import Writer
from policies.model.database.migration import History, Revision
from policies.model.database.rehearsal import Content
from policies.model.database.schema import Catalog, Table, TableName
from policies.rule import Gap
from policies.wording import listed, shown, some_of


class Script(NamedTuple):
    """What every take of a rehearsal shares."""

    setting: Setting
    project: Project
    history: History
    expected: Expected
    start: Start
    dump: Dump | None


class Prepared(NamedTuple):
    start: Start
    pending: list[Revision]
    catalog: Catalog
    content: Content
    filled: frozenset[TableName] = frozenset()
    gaps: Sequence[Gap] = ()
    rows: int = 0  # that were generated


def prepare(script: Script, scratch: Scratch, content: Content) -> Prepared:
    """`content` is what to generate, unless the dump has rows of its own."""
    gaps = _restore(script.dump, scratch) if script.dump else []
    provide_extensions(scratch, _sources(script))
    if not script.dump:
        _build(script, scratch)
    with open_database(scratch.address, script.setting.request.limits) as database:
        inspection = inspection_of(database, script.expected._replace(models=None))
        tables = _tables(inspection.catalog, script.history)
        filled = frozenset(table.name for table in tables if script.dump and _has_rows(database, table))
        start = _start_of_dump(script, inspection, bool(filled)) if script.dump else script.start
        pending = script.history.pending_at(start.stamps)
        prepared = Prepared(start, pending, inspection.catalog, "dump" if filled else "empty", filled, gaps)
        if filled:
            empty = [shown(name) for name in _touched(prepared) if name not in filled]
            why = "the dump has none, so a failure that needs rows would not show there"
            return prepared._replace(gaps=[*gaps, *([Gap(f"the rows of {some_of(empty)}", why)] if empty else [])])
        if content in ("dump", "empty") or not pending or not tables:
            return prepared
        operations = [operation for revision in pending for operation in revision.operations]
        logical = [key for key in keys_of(inspection) if key.origin == "gate.yaml"]
        made = fill(database, inspection.catalog, Recipe(content, script.history.version_table, logical, operations))
    touched = _touched(prepared)
    for name, why in made.refusals.items():
        gaps.append(
            Gap(f"the rows of {name}", f"none could be generated ({why}); pass `--dump`", is_needed=name in touched)
        )
    rows = sum(made.rows[table.name] for table in tables if table.kind == "table")
    return prepared._replace(content=content if rows else "empty", filled=frozenset(+made.rows), gaps=gaps, rows=rows)


def run_step(script: Script, scratch: Scratch, command: Literal["upgrade", "downgrade"], target: str) -> Ran:
    ran = run_alembic(script.project, scratch.address, command, target, script.setting.request.limits.overall)
    if ran.stopped_by.startswith("SIG"):
        raise KeyboardInterrupt
    return ran


def _restore(dump: Dump, scratch: Scratch) -> list[Gap]:
    try:
        return restore(dump, scratch)
    except CannotAsk as error:
        raise CannotCheck(f"`{dump.path}` cannot be restored: {error}") from None


def _build(script: Script, scratch: Scratch) -> None:
    """Old revisions are not on trial: production has long had them."""
    for stamp in script.start.stamps:
        ran = run_step(script._replace(project=script.project._replace(is_quiet=True)), scratch, "upgrade", stamp)
        if ran.status:
            where = f" in `{ran.failed_in}`" if ran.failed_in else ""
            why = obstacle_in(ran) or f"{ran.error}; pass `--dump` with the schema instead"
            raise CannotCheck(f"the old revisions could not build the schema{where}: {why}")


def _sources(script: Script) -> Iterator[str]:
    for revision in script.history.revisions.values():
        path = os.path.join(script.project.root, revision.at.path)
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            yield file.read()


def _tables(catalog: Catalog, history: History) -> list[Table]:
    version_table = catalog.resolve(history.version_table)
    return [one for one in catalog.tables.values() if one.holds_rows and one.name != version_table]


def _has_rows(database: Database, table: Table) -> bool:
    return bool(database.rows(f"SELECT 1 FROM {database.source_of(table)} LIMIT 1"))


def _touched(prepared: Prepared) -> list[TableName]:
    """The old tables that the pending revisions name. One that cannot be read may touch any."""
    catalog, operations = prepared.catalog, [one for revision in prepared.pending for one in revision.operations]
    named = (catalog.table(one.table) for one in operations if one.table)
    is_open = any(one.kind == "unknown" and not one.table for one in operations)
    tables = catalog.tables.values() if is_open else filter(None, named)
    return sorted({table.name for table in tables if table.holds_rows})


def _start_of_dump(script: Script, inspection: Inspection, has_rows: bool) -> Start:
    """Its stamp. One with none gets that of `--base` or `--from`."""
    start, stamps = script.start, stamps_of(inspection)
    if not _tables(inspection.catalog, script.history):
        raise CannotCheck("the dump holds no tables")
    if unknown := [stamp for stamp in stamps or () if stamp not in script.history.revisions]:
        raise CannotCheck(f"the dump is at {listed(unknown, 'and')}, which this code does not know; take an older one")
    if stamps:
        if not start.is_assumed and script.history.applied_at(stamps) != script.history.applied_at(start.stamps):
            raise UsageError(
                f"the dump is at {listed(stamps, 'and')}, which tells what is pending; drop `--base` or `--from`"
            )
        return Start(stamps, "after the dump's stamp")
    if start.is_assumed and has_rows:
        raise CannotCheck(f"the dump has no stamp in `{script.history.version_table}`; pass `--from REVISION`")
    database = inspection.database
    table = database.name_of(inspection.catalog.resolve(script.history.version_table))
    with Writer(database.address) as writer:
        if stamps is None:
            writer.run(f"CREATE TABLE {table} (version_num varchar(255) NOT NULL PRIMARY KEY)")
        for stamp in start.stamps:
            writer.run(f"INSERT INTO {table} (version_num) VALUES ({text_literal(stamp, writer.dialect)})")
    return start
