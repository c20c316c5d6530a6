"""What a run of operations leaves true of a schema, and which operation made it so."""

from collections.abc import Iterator
from typing import NamedTuple

from migrations_check.comparing.facts import CONSTRAINTS, Fact, Part, Schema
from migrations_check.comparing.type_fit import fit_of
from policies.model.database.migration import Operation, Revision
from policies.model.database.schema import TableName
from policies.model.source import UNKNOWN

Key = tuple[TableName, Fact]
TABLE = Fact("table")
_ADDS: dict[str, Part] = {
    "create_index": "index",
    "add_unique": "unique",
    "add_primary_key": "primary",
    "add_foreign_key": "key",
    "add_check": "check",
}
_DROPS: dict[str, tuple[Part, ...]] = {
    "foreignkey": ("key",),
    "unique": ("unique",),
    "primary": ("primary",),
    "check": ("check",),
    "index": ("index", "unique"),
}
_OF_ROWS = ("insert", "update", "delete", "truncate", "commit")


class Step(NamedTuple):
    number: int
    revision: Revision
    operation: Operation


class Claim(NamedTuple):
    holds: bool
    step: Step
    is_implied: bool = False  # it only came along, as a column with its table


class Change(NamedTuple):
    table: TableName
    fact: Fact
    holds: bool


class ClaimTracker:
    """A claim is sure unless its operation may not have run, or a later one may have undone it unseen."""

    def __init__(self, schema: Schema) -> None:
        self.claims: dict[TableName, dict[Fact, Claim]] = {}
        self._schema, self._count = schema, 0
        self._doubted: dict[tuple[TableName | None, str], int] = {}  # up to which step, by table and part
        self._indexed: dict[str, TableName] = {}
        self._is_lost = False  # a revision has changed the search path

    def steps_of(self, revision: Revision) -> Iterator[Step]:
        for operation in revision.operations:
            if operation.runs_on(self._schema.dialect):
                self._count += 1
                yield Step(self._count, revision, operation)

    def is_sure(self, table: TableName, fact: Fact, claim: Claim) -> bool:
        operation = claim.step.operation
        scopes = ((None, ""), (None, fact.part), (table, ""), (table, fact.part))
        is_doubted = any(self._doubted.get(scope, 0) >= claim.step.number for scope in scopes)
        return not is_doubted and (not operation.is_conditional or operation.is_swallowed)

    def apply(self, step: Step) -> list[Change]:
        """The changes that the operation is there to make."""
        step = self._with_table(step)
        operation = step.operation
        self._is_lost |= operation.kind == "set" and operation.name in ("search_path", "schema")
        if "CASCADE" in operation.options:
            self._doubted[None, "key"] = step.number - 1
        if operation.kind in _OF_ROWS or not self._can_follow(step):
            return []
        assert operation.table
        table = self._schema.resolved(operation.table)
        changes = list(self._changes(table, step))
        for change in changes:
            self.claims.setdefault(change.table, {})[change.fact] = Claim(change.holds, step)
        return changes

    def _with_table(self, step: Step) -> Step:
        """`DROP INDEX` need not name one."""
        operation = step.operation
        if operation.kind != "drop_index" or (operation.table and operation.table.name):
            return step
        table = self._indexed.get(self._schema.folded(operation.name.rpartition(".")[2]))
        return step._replace(operation=operation._replace(table=table if table and self.claims[table] else None))

    def _can_follow(self, step: Step) -> bool:
        operation = step.operation
        is_placed = operation.table and UNKNOWN not in str(operation.table) + operation.new_name and not self._is_lost
        table = self._schema.resolved(operation.table) if operation.table and is_placed else None
        if operation.kind in ("other", "set"):
            if "RENAME" in operation.verb or "DROP" in operation.verb:
                self._doubt(table, step, *CONSTRAINTS)
        elif operation.kind == "unknown" or not table or UNKNOWN in "".join(operation.columns):
            if operation.kind == "create_table" and table:
                return True
            if operation.kind in ("drop_index", "drop_constraint"):
                self._doubt(table, step, *CONSTRAINTS)
            elif operation.kind not in (*_ADDS, "create_table", "add_column") or self._is_lost:
                self._doubt(table, step, "")
            return False
        return bool(table)

    def _doubt(self, table: TableName | None, step: Step, *parts: str) -> None:
        self._doubted.update(((table, part), step.number - 1) for part in parts)

    def _changes(self, table: TableName, step: Step) -> Iterator[Change]:
        operation, schema = step.operation, self._schema
        kind, columns = operation.kind, schema.all_folded(operation.columns)
        claims = self.claims.setdefault(table, {})
        if kind in ("create_table", "drop_table", "rename_table"):
            yield from self._of_table(table, step)
        elif kind in ("add_column", "drop_column", "rename_column"):
            yield from self._of_column(table, columns[0], step)
        elif kind in _ADDS:
            name = "" if UNKNOWN in operation.name else schema.folded(operation.name)
            part = "unique" if kind == "create_index" and operation.is_unique else _ADDS[kind]
            for fact in [one for one, claim in claims.items() if one.part in CONSTRAINTS and not claim.holds]:
                del claims[fact]  # it may be back, under its name or as the index that MySQL gives a key
            self._indexed[name] = table
            if columns or (part == "check" and name):
                yield Change(table, Fact(part, () if part == "check" else columns, name), True)
        elif kind in ("drop_index", "drop_constraint"):
            yield from self._of_dropped(table, step)
        elif kind == "rebuild_table":  # the copy has only what SQLAlchemy can reflect
            self._doubt(table, step, "check", "index", "unique")
        elif kind in ("set_not_null", "drop_not_null"):
            yield Change(table, Fact("not null", columns), kind == "set_not_null")
        elif kind == "alter_type":
            self._forget(table, columns[0], "type", *(["not null"] if schema.dialect == "mysql" else []))
            if fit_of(schema.dialect, operation.type, operation.old_type) != "same":
                yield Change(table, Fact("type", columns, operation.type), True)
        elif kind == "set_default" and schema.dialect == "mysql":  # Alembic may restate the whole column
            self._forget(table, columns[0], "not null", "type")

    def _of_table(self, table: TableName, step: Step) -> Iterator[Change]:
        operation, former = step.operation, self.claims[table]
        if operation.kind == "create_table":
            if operation.is_tolerant and TABLE in former and former[TABLE].holds:
                self._doubted[table, ""] = step.number + len(step.revision.operations)  # its inline parts never ran
                return
            self.claims[table] = {}
            for column in operation.definitions:
                self._imply(table, step, self._schema.folded(column.name), column.is_nullable)
        elif operation.kind == "rename_table":
            renamed = self._schema.resolved(table._replace(name=operation.new_name))
            self.claims[table], self.claims[renamed] = {}, former
            for part in ("", "not null", "type", *CONSTRAINTS):
                self._doubted[renamed, part] = self._doubted.get((table, part), 0)
            if operation.is_conditional:
                self._doubt(renamed, step, "")
            yield Change(renamed, TABLE, True)
        else:
            self.claims[table] = {}
        yield Change(table, TABLE, operation.kind == "create_table")

    def _of_column(self, table: TableName, column: str, step: Step) -> Iterator[Change]:
        operation, claims = step.operation, self.claims[table]
        if operation.kind == "add_column":
            self._imply(table, step, column, operation.is_nullable)
        else:
            of_column = {fact: claims.pop(fact) for fact in list(claims) if column in fact.columns}
            self._doubt(table, step, "check")
            for fact in [one for one, claim in claims.items() if "" in one.columns or claim.step.operation.where]:
                if fact.part in ("index", "unique") and operation.kind == "drop_column":
                    del claims[fact]  # its expression or its condition may have named the column
            if operation.kind == "rename_column":
                new = self._schema.folded(operation.new_name)
                for fact, claim in of_column.items():
                    if fact.part in CONSTRAINTS and not operation.is_conditional:
                        claims[fact._replace(columns=tuple(new if c == column else c for c in fact.columns))] = claim
                if new == column:
                    return
                yield Change(table, Fact("column", (new,)), True)
        yield Change(table, Fact("column", (column,)), operation.kind == "add_column")

    def _of_dropped(self, table: TableName, step: Step) -> Iterator[Change]:
        """The name may be one that the server or a convention made up, for a constraint that was given none."""
        operation, claims, schema = step.operation, self.claims[table], self._schema
        parts = _DROPS.get("index" if operation.kind == "drop_index" else operation.type, CONSTRAINTS)
        name = schema.folded(operation.name)
        standing = [fact for fact, claim in claims.items() if claim.holds and fact.part in CONSTRAINTS]
        named = [fact for fact in standing if name and fact.name == name and (fact.part in parts or parts != ("key",))]
        found = named or [fact for fact in standing if fact.part == "primary" and parts == ("primary",)]
        if not found:
            gone = [fact for fact in standing if fact.part in parts and schema.holds(table, fact) is False]
            actual = schema.table(table)
            present = schema.constraints_of(actual) if actual else ()
            found = [fact for fact in present if fact.name == name and fact.part in parts]
            if not found and len(gone) == 1:
                found = gone
            self._doubt(table, step, *parts)
        if schema.dialect == "mysql" and "key" in parts:
            self._doubt(table, step, "index")
        yield from (Change(table, fact, False) for fact in found)

    def _imply(self, table: TableName, step: Step, column: str, is_nullable: bool) -> None:
        self.claims[table][Fact("column", (column,))] = Claim(True, step, is_implied=True)
        self.claims[table][Fact("not null", (column,))] = Claim(not is_nullable, step, is_implied=True)

    def _forget(self, table: TableName, column: str, *parts: str) -> None:
        for fact in [one for one in self.claims[table] if one.part in parts and column in one.columns]:
            del self.claims[table][fact]
