"""Migrations, as read from their files without running them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from policies.model.database.schema import Column, Dialect, TableName
from policies.model.source import Location, Value

Kind = Literal[
    "create_table",
    "drop_table",
    "rename_table",
    "rebuild_table",  # `batch_alter_table`, which SQLite does by copying the table and dropping the old one
    "add_column",
    "drop_column",
    "rename_column",
    "alter_type",
    "set_not_null",
    "drop_not_null",
    "set_default",
    "create_index",
    "drop_index",
    "add_foreign_key",
    "add_unique",
    "add_primary_key",
    "add_check",
    "validate_constraint",
    "drop_constraint",
    "insert",
    "update",
    "delete",
    "truncate",
    "set",  # `SET`, `RESET`, `PRAGMA`: `name` in lower case, and `value`
    "commit",  # a manual COMMIT; what follows has `in_autocommit`
    "other",  # it is known to change no row and none of the above
    "unknown",  # it may do anything to its table, or with no table to any
]
WRITES = ("insert", "update", "delete", "truncate", "unknown")  # the kinds that may change rows


class Operation(NamedTuple):
    """One change, whether `op` or raw SQL spells it. A name that cannot be known holds `UNKNOWN`."""

    kind: Kind
    at: Location
    table: TableName | None = None
    name: str = ""  # of the index or constraint
    columns: tuple[str, ...] = ()  # those it acts on; for `update` those it sets, for `create_table` all
    new_name: str = ""
    parent: TableName | None = None
    parent_columns: tuple[str, ...] = ()
    type: str = ""  # the column's, as written
    is_nullable: bool = True
    default: str | None = None  # the server's, as SQL; `UNKNOWN` for an identity or one that cannot be read
    is_unique: bool = False
    where: str = ""  # SQL: a CHECK's condition, a partial index's, or that of an `update` or `delete`
    is_not_valid: bool = False
    is_concurrent: bool = False
    is_tolerant: bool = False  # IF EXISTS, IF NOT EXISTS
    in_autocommit: bool = False
    is_conditional: bool = False  # under an `if`, a `try` or a loop that may not reach it
    dialects: tuple[Dialect, ...] = ()  # the only ones that it runs on, if its `if` says so
    verb: str = ""  # for `other` and `unknown`, what it is: `VACUUM FULL`, `ALTER TYPE ADD VALUE`, `DISABLE TRIGGER`
    value: str = ""  # of a `set`, unquoted and in lower case; the label that an enum gains
    options: tuple[str, ...] = ()  # `ALGORITHM=COPY`, `LOCK=NONE`, `CASCADE`, `LOCAL`, `NULLS NOT DISTINCT`, `DO`, ...
    sql: str = ""  # the raw statement that it is part of, without comments; it may hold a password
    is_inline: bool = False  # a constraint or index that the `create_table` or `add_column` before it declares
    in_batch: bool = False  # within `batch_alter_table`
    is_computed: bool = False  # a generated column
    old_type: str = ""  # `existing_type`
    using: str = ""  # an `alter_type`'s USING; the index that a constraint adopts with USING INDEX
    on_delete: str = ""  # in upper case
    on_update: str = ""
    is_match_full: bool = False
    is_restated: bool = False  # MySQL's MODIFY and CHANGE state the type and nullability, changed or not
    definitions: tuple[Column, ...] = ()  # of a `create_table`
    has_python_default: bool = False  # `default=`, which only a batch's copy of the table gives to old rows
    is_after_commit: bool = False  # it is `in_autocommit` only because of a manual COMMIT
    is_one_of_several: bool = False  # it is sent in one query with other statements
    is_swallowed: bool = False  # conditional only in that a `try` around it would hide its failure
    expressions: tuple[str, ...] = ()  # of an index: the SQL of each part that is no plain column
    constant_columns: tuple[str, ...] = ()  # those that an `update` sets to a literal

    def runs_on(self, dialect: Dialect | None) -> bool:
        """On an unknown one, any operation may."""
        return not dialect or not self.dialects or dialect in self.dialects

    def adding(self, column: Column) -> "Operation":
        return self._replace(
            kind="add_column",
            columns=(column.name,),
            type=column.type,
            is_nullable=column.is_nullable,
            default=column.default,
            is_computed=column.is_computed,
            definitions=(column,),
        )


class Revision(NamedTuple):
    id: str
    at: Location
    parents: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()  # ids, as `parents`, with labels resolved
    labels: tuple[str, ...] = ()
    operations: Sequence[Operation] = ()  # of `upgrade`, in their order; it may be read on first use
    has_downgrade: bool = False  # one that does something other than `pass` or `raise`
    parents_at: Location | None = None
    depends_at: Location | None = None
    labels_at: Location | None = None

    def place_naming(self, needed: str) -> Location:
        """Where it names that parent or dependency."""
        return (self.parents_at if needed in self.parents else self.depends_at) or self.at


class Unloadable(NamedTuple):
    """A file among the revisions on which Alembic fails."""

    at: Location
    cause: Literal["no revision", "no down_revision", "no upgrade", "async upgrade", "not text"]
    name: str = ""  # the id, or the variable that is not text


class History(NamedTuple):
    """One Alembic environment, or one folder of SQL files."""

    folder: str  # holds env.py
    config: str = ""  # alembic.ini or pyproject.toml, if it has one
    section: str = "alembic"
    revisions: Mapping[str, Revision] = {}
    version_table: TableName = TableName("alembic_version")
    dialect: Dialect | None = None  # where the repository tells
    is_complete: bool = True  # false when a revision's id or parents cannot be read without running it
    version_folders: tuple[str, ...] = ()
    run_from: str = ""  # the folder from which the configuration's relative paths are right
    is_flask: bool = False  # env.py needs Flask-Migrate's application
    duplicates: tuple[Revision, ...] = ()  # each has the id of one in `revisions`
    unloadable: tuple[Unloadable, ...] = ()
    longest_id: int | None = 32  # that the version column holds; None where the project makes the column its own way
    is_version_table_known: bool = True
    transaction_per_migration: bool | None = False  # None where env.py does not tell
    is_autocommit: bool = False
    render_as_batch: bool = False
    tool: str = "alembic"  # or that of a folder of SQL files: `flyway`, `goose`, ..., or just `sql`
    targets: tuple[Value, ...] = ()  # `head`, `heads`, `label@head`, in the repository's commands; with several heads

    def parent_ids(self) -> set[str]:
        """With those that are missing."""
        return {parent for revision in self.revisions.values() for parent in revision.parents}

    def heads(self) -> list[str]:
        """As `alembic heads` lists them: a revision that others only depend on is still one."""
        return sorted(self.revisions.keys() - self.parent_ids())

    def ids_for(self, written: str) -> list[str]:
        """Those that it may mean: Alembic takes the start of an id too."""
        return (
            [written]
            if written in self.revisions
            else [id for id in self.revisions if written and id.startswith(written)]
        )

    def missing(self) -> list[tuple[Revision, str]]:
        """Each parent or dependency that is no revision, with the revision that names it."""
        named = ((one, name) for one in self.revisions.values() for name in (*one.parents, *one.depends_on))
        return [(one, name) for one, name in named if name not in self.revisions]

    def applied_at(self, stamps: Iterable[str]) -> set[str]:
        """The known revisions that a database with these stamps has run."""
        applied: set[str] = set()
        waiting = list(stamps)
        while waiting:
            if (revision := self.revisions.get(waiting.pop())) and revision.id not in applied:
                applied.add(revision.id)
                waiting += (*revision.parents, *revision.depends_on)
        return applied

    def pending_at(self, stamps: Iterable[str]) -> list[Revision]:
        """What an upgrade to the heads would run, each after all that it needs."""
        seen, ordered = self.applied_at(stamps), []
        waiting = [(head, False) for head in reversed(self.heads())]
        while waiting:
            name, is_ready = waiting.pop()
            if is_ready:
                ordered.append(self.revisions[name])
            elif name not in seen and (revision := self.revisions.get(name)):
                seen.add(name)
                waiting += [(name, True), *((one, False) for one in (*revision.parents, *revision.depends_on))]
        return ordered

    def without_dependencies(self) -> "History":
        """For following `down_revision` alone."""
        return self._replace(revisions={name: one._replace(depends_on=()) for name, one in self.revisions.items()})

    def operations_of(self, revisions: Iterable[Revision]) -> Iterator[Operation]:
        """Without those that are only for another kind of database."""
        return (one for revision in revisions for one in revision.operations if one.runs_on(self.dialect))
