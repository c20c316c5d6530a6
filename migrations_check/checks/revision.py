"""The revision against the code's heads. The version table is read directly: `alembic check` would create it."""

from collections.abc import Iterator
from functools import partial

from migrations_check.comparing.halves import half_applied
from migrations_check.comparing.sides import declared_schema, real_schema, require_full_sight
from migrations_check.inspection import Check, Inspection
from policies.model.database.migration import History, Revision
from policies.model.database.schema import Table, TableName
from policies.model.database.standing import HalfApplied, Standing, State
from policies.rule import Gap

_USUAL_TABLE = TableName("alembic_version")


def revision_checks(inspection: Inspection) -> Iterator[Check]:
    history = inspection.expected.history
    if history and history.tool == "alembic":
        yield Check("the revision", partial(_against_the_code, inspection), {"revisions": len(history.revisions)})
    elif table := inspection.catalog.table(_USUAL_TABLE):
        yield Check("the revision", partial(_with_no_code, inspection, table))


def stamps_of(inspection: Inspection) -> tuple[str, ...] | None:
    """The ids in the version table, or None if there is no such table."""
    table = inspection.catalog.table(_version_table(inspection))
    if not table:
        return None
    rows = inspection.database.rows(f"SELECT version_num FROM {inspection.database.name_of(table.name)}")
    return tuple(sorted({str(row[0]) for row in rows}))


def standing_of(inspection: Inspection) -> Standing | None:
    """None with no Alembic history, or with one whose graph or version table only its code could tell."""
    history, catalog = inspection.expected.history, inspection.catalog
    if not history or history.tool != "alembic" or not history.is_complete:
        return None
    stamps, table = stamps_of(inspection), _version_table(inspection)
    if stamps is None and not history.is_version_table_known:
        return None
    unknown = tuple(stamp for stamp in stamps or () if stamp not in history.revisions)
    overlapped = _overlapped(history, stamps or ())
    pending = [] if unknown else history.pending_at(stamps or ())
    lag: State = "current" if not pending else "behind" if stamps else "unstamped"
    return Standing(
        "unknown" if unknown else "overlapping" if overlapped else lag,
        table,
        stamps,
        tuple(history.heads()),
        tuple(revision.id for revision in pending),
        unknown or overlapped,
        _has_tables(inspection, table),
        pending[0].at if pending else None,
        tuple(name.schema for name in catalog.tables if stamps is None and name.name == table.name),
    )


def halves_of(inspection: Inspection, standing: Standing) -> list[HalfApplied]:
    history = inspection.expected.history
    assert history
    return list(half_applied(history, standing, real_schema(inspection), declared_schema(inspection)))


def _version_table(inspection: Inspection) -> TableName:
    """env.py may have named the schema of the tenant that it takes by default."""
    history, catalog = inspection.expected.history, inspection.catalog
    named = history.version_table if history else _USUAL_TABLE
    own = named._replace(schema=inspection.tenant)
    return own if inspection.tenant and catalog.table(own) else catalog.resolve(named)


def _overlapped(history: History, stamps: tuple[str, ...]) -> tuple[str, ...]:
    if len(stamps) < 2:
        return ()
    lineage = history.without_dependencies()
    known = (history.revisions[stamp] for stamp in stamps if stamp in history.revisions)
    ancestors = lineage.applied_at(parent for revision in known for parent in revision.parents)
    return tuple(stamp for stamp in stamps if stamp in ancestors)


def _has_tables(inspection: Inspection, version_table: TableName) -> bool:
    return any(table.name != version_table for table in inspection.tables())


def _against_the_code(inspection: Inspection) -> Iterator[object]:
    if standing := standing_of(inspection):
        if standing.stamps is None:
            require_full_sight(inspection)
        yield standing
        if standing.state == "unknown" and (pending := _left_on_known_branches(inspection, standing)):
            yield standing._replace(state="behind", pending=tuple(one.id for one in pending), at=pending[0].at)
        if halves := halves_of(inspection, standing):
            require_full_sight(inspection)
            yield from halves
    else:
        yield Gap("the revision", "the revisions' ids, or the version table's name, take running code", is_needed=True)


def _left_on_known_branches(inspection: Inspection, standing: Standing) -> list[Revision]:
    """Whatever an unknown id is, a known one beside it would be gone from the table had its child been applied."""
    history, reached, pending = inspection.expected.history, set(standing.stamps or ()), []
    assert history
    for revision in history.pending_at(reached):
        if not reached.isdisjoint(revision.parents):
            reached.add(revision.id)
            pending.append(revision)
    return pending


def _with_no_code(inspection: Inspection, table: Table) -> Iterator[object]:
    if "version_num" in table.columns and not stamps_of(inspection):
        yield Standing("unstamped", table.name, (), has_tables=_has_tables(inspection, table.name))
