"""The tables and columns that one query names."""

import logging
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from policies.model.database.change import Use
from policies.model.database.schema import Dialect, TableName
from policies.model.source import UNKNOWN, Location, Text
from policies.patterns import lazy_pattern

if TYPE_CHECKING:
    from sqlglot import exp

_HOLE = "gate_unknown"
# The placeholders of drivers, of `str.format` and of query generators. Strings and comments are passed over.
_PLACEHOLDER = lazy_pattern(
    rf"('[^']*'|--.*|::\w+)|%\(\w+\)s|%[sdv]\b|\?\d*|\$\w+|(?<!\w)[:@]\w+!?|\{{\{{.*?\}}\}}|\{{[\w.]*\}}|{UNKNOWN}"
    r"|\bsqlc\.\w+\([^()]*\)"
)
_LAST_CLAUSE = lazy_pattern(r"(?is)(.*\S)\s+(?:WHERE|AND|ORDER|LIMIT|VALUES|ON CONFLICT|ON DUPLICATE)\b")


def uses_in_query(query: Text, dialect: Dialect | None) -> Iterator[Use]:
    from sqlglot import exp

    if not (tree := _parsed(query.value, dialect)):
        return
    # In lower case and with nothing that only SQL has, it may be a sentence: "select one from users".
    is_sure = bool(re.search(r"[A-Z]{4}|[=*(,_]|\b(?:where|join|limit|order by)\b", query.value))
    derived = {cte.alias.lower(): cte for cte in tree.find_all(exp.CTE)}

    def use(table: exp.Table, column: str = "", rivals: tuple[str, ...] = ()) -> Iterator[Use]:
        name = TableName(table.name.lower(), table.db.lower())
        if name.schema or name.name not in derived:
            at = _place(query, column or name.name)
            yield Use(name, column.lower(), at, "a query", rivals, is_sure and _HOLE not in name.schema)

    for table in tree.find_all(exp.Table):
        yield from use(table)
        if isinstance(table.parent, exp.Schema):  # the column list of an INSERT
            for listed in table.parent.expressions:
                yield from use(table, listed.name)
    for column in tree.find_all(exp.Column):
        sources, outer = _sources(column)
        if qualifier := column.table.lower():
            named = (source for source in (*sources, *outer) if source.alias_or_name.lower() == qualifier)
            sources, outer = list(named)[:1], []
        elif _is_output_name(column) or column.name in _outputs(sources, derived):
            continue
        elif _is_assigned(column):
            sources, outer = sources[:1], []
        for source in sources:
            if isinstance(source, exp.Table):
                others = (one for one in (*sources, *outer) if one.name != source.name)
                yield from use(source, column.name, tuple(one.name.lower() for one in others))


def _parsed(sql: str, dialect: Dialect | None) -> "exp.Expr | None":
    """A query that the program completes later is read as far as its last whole clause."""
    import sqlglot

    logging.getLogger("sqlglot").disabled = True  # it would print the query
    sql = _PLACEHOLDER.sub(lambda found: found[1] or _HOLE, sql)
    sql = re.sub(rf"(?i)\b(IN|VALUES)\s+{_HOLE}", rf"\1 ({_HOLE})", sql)
    sql = re.sub(r"(?i)^\s*REPLACE\b", "INSERT", sql)
    spelling = "mysql" if "`" in sql or dialect == "mysql" else "sqlite" if dialect == "sqlite" else "postgres"
    for _ in range(4):
        try:
            return sqlglot.parse_one(sql, read=spelling)
        except (sqlglot.errors.SqlglotError, RecursionError):
            if not (shorter := _LAST_CLAUSE.match(sql)):
                break
            sql = shorter[1]
    return None


def _sources(column: "exp.Column") -> tuple[list["exp.Expr"], list["exp.Expr"]]:
    """What the column's own statement reads from, and what the statements around that one do."""
    from sqlglot import exp

    levels: list[list[exp.Expr]] = []
    node: exp.Expr | None = column
    while node := node and node.find_ancestor(exp.Select, exp.Update, exp.Delete, exp.Insert, exp.Merge, exp.CTE):
        if isinstance(node, exp.CTE) or (levels and isinstance(node, exp.Insert)):
            break
        own = [node.args.get("this"), *(part.this for part in node.iter_expressions() if isinstance(part, exp.From))]
        using = node.args.get("using") or []
        own += using if isinstance(using, list) else [using]
        found = [one.this if isinstance(one, exp.Schema) else one for one in own if isinstance(one, exp.Expr)]
        levels.append(found + [join.this for one in (node, *found) for join in one.args.get("joins") or ()])
    return levels[0] if levels else [], [source for level in levels[1:] for source in level]


def _is_output_name(column: "exp.Column") -> bool:
    """As in `SELECT total * 2 AS price ... ORDER BY price`."""
    from sqlglot import exp

    clause = column.find_ancestor(exp.Order, exp.Group, exp.Having, exp.Select)
    if not clause or isinstance(clause, exp.Select) or not isinstance(clause.parent, exp.Query):
        return False
    return column.name in (one.alias for one in clause.parent.selects)


def _outputs(sources: list["exp.Expr"], derived: Mapping[str, "exp.CTE"]) -> list[str]:
    """The columns of the subqueries among them."""
    from sqlglot import exp

    inner = (derived.get(source.name.lower(), source).this for source in sources)
    return [name for query in inner if isinstance(query, exp.Query) for name in query.named_selects]


def _is_assigned(column: "exp.Column") -> bool:
    from sqlglot import exp

    assignment = column.parent
    return bool(assignment and isinstance(assignment.parent, exp.Update) and column.arg_key == "this")


def _place(query: Text, name: str) -> Location:
    found = re.search(rf"(?i)(?<![\w:@]){re.escape(name)}\b", query.raw)
    return Text(query.raw, query.at).locate(found.start(), len(name)) if found else query.at
