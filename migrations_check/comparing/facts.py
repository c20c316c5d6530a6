"""Single statements about a schema, and whether a catalog bears them out."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from migrations_check.comparing.type_fit import fit_of
from policies.model.database.schema import Catalog, Column, Dialect, ForeignKey, Index, Table, TableName

Part = Literal["table", "column", "not null", "type", "primary", "unique", "index", "key", "check"]
CONSTRAINTS: tuple[Part, ...] = ("primary", "unique", "index", "key", "check")
_LONGEST_NAME = 63  # PostgreSQL cuts a longer one without a word


class Fact(NamedTuple):
    """That a table has something."""

    part: Part
    columns: tuple[str, ...] = ()
    name: str = ""  # of the constraint or index; for `type`, the type


class Schema:
    """A catalog, in which names are looked up as its database would."""

    def __init__(self, catalog: Catalog, dialect: Dialect, ignores_case: bool, is_of_tenant: bool = False) -> None:
        self.dialect, self._is_of_tenant = dialect, is_of_tenant
        self._catalog, self._ignores_case = catalog, ignores_case
        self._spellings: dict[TableName, TableName] = {}
        self._default = self.resolved(TableName("")).schema
        self._tables = {self.resolved(name): table for name, table in catalog.tables.items()}
        self._keys: dict[TableName, list[ForeignKey]] = defaultdict(list)
        for key in catalog.keys:
            self._keys[self.resolved(key.child)].append(key)
        self._schemas = {name.schema for name in self._tables}

    def folded(self, name: str) -> str:
        if self.dialect != "postgresql":
            return name.lower()
        return name.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")

    def all_folded(self, names: Collection[str]) -> tuple[str, ...]:
        return tuple(map(self.folded, names))

    def resolved(self, name: TableName) -> TableName:
        """One spelling for each table, whether or not it is there."""
        if name not in self._spellings:
            cut = name._replace(name=self.folded(name.name)) if self.dialect == "postgresql" else name
            found = self._catalog.resolve(cut)
            self._spellings[name] = found.lower() if self._ignores_case else found
        return self._spellings[name]

    def table(self, name: TableName) -> Table | None:
        return self._tables.get(self.resolved(name))

    def is_in_sight(self, name: TableName) -> bool:
        """A tenant's run leaves other schemas alone, and only PostgreSQL's catalog has them all."""
        schema = self.resolved(name).schema
        is_listed = self.dialect == "postgresql" or schema in self._schemas
        return schema == self._default or (is_listed and not self._is_of_tenant)

    def column(self, table: Table, name: str) -> Column | None:
        folded = self.folded(name)
        return table.columns.get(name) or next(
            (c for c in table.columns.values() if self.folded(c.name) == folded), None
        )

    def keys_of(self, table: Table) -> list[ForeignKey]:
        return self._keys.get(self.resolved(table.name), [])

    def constraints_of(self, table: Table) -> Iterator[Fact]:
        for index in table.indexes:
            yield Fact(part_of(index), self.all_folded(index.columns), self.folded(index.name))
        yield from (Fact("key", self.all_folded(key.columns), self.folded(key.name)) for key in self.keys_of(table))
        yield from (Fact("check", (), self.folded(check.name)) for check in table.checks)

    def holds(self, name: TableName, fact: Fact, not_by: Collection[str] = ()) -> bool | None:
        """None where the catalog cannot tell. A constraint counts under any name but those of `not_by`."""
        table = self.table(name)
        if not table or fact.part == "table":
            return bool(table)
        if fact.part in CONSTRAINTS:
            if table.kind in ("view", "foreign"):
                return None
            if fact.part == "check" and not fact.name:
                return None
            return any(_serves(one, fact) and one.name not in not_by for one in self.constraints_of(table))
        column = self.column(table, fact.columns[0])
        if fact.part == "column":
            return bool(column)
        if not column:
            return None
        if fact.part == "not null":
            return not column.is_nullable or column.name in table.primary_key
        fit = fit_of(self.dialect, fact.name, column.type)
        return None if fit == "unknown" else fit == "same"

    def holds_by_name(self, name: TableName, fact: Fact) -> bool | None:
        """As `holds`, but a constraint must have this very name, where the database keeps one."""
        table = self.table(name)
        is_kept = not (fact.part == "primary" and self.dialect != "postgresql")
        if not table or fact.part not in CONSTRAINTS or not fact.name or not is_kept:
            return self.holds(name, fact)
        twins = (one for one in self.constraints_of(table) if one.part == fact.part and one.columns == fact.columns)
        is_nameless = self.dialect == "sqlite" and fact.part in ("key", "unique")
        return any(
            _is_named(one.name, fact.name) or (is_nameless and (not one.name or one.name.startswith("sqlite_")))
            for one in twins
        )


def part_of(index: Index) -> Literal["primary", "unique", "index"]:
    return "primary" if index.is_primary else "unique" if index.is_unique else "index"


def _serves(present: Fact, wanted: Fact) -> bool:
    if wanted.part == "check":
        return present.part == "check" and bool(wanted.name) and _is_named(present.name, wanted.name)
    if wanted.part == "key" or present.part in ("key", "check"):
        return present.part == wanted.part and sorted(present.columns) == sorted(wanted.columns)
    is_named = bool(wanted.name) and present.name == wanted.name
    if wanted.part == "index":
        return is_named or present.columns[: len(wanted.columns)] == wanted.columns
    if present.part == "index":
        return False
    if "" in wanted.columns or "" in present.columns:  # an expression, which only the name can vouch for
        return is_named or ("" in wanted.columns and "" in present.columns)
    return set(present.columns) <= set(wanted.columns)


def _is_named(present: str, wanted: str) -> bool:
    """A naming convention wraps the name that a revision gives, as `ck_orders_NAME`, and may cut it with a hash."""
    return present == wanted or present.endswith("_" + wanted) or (len(present) > 58 and wanted[:12] in present)
