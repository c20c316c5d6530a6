"""The user's own SQL assertions."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check, Inspection
from migrations_check.sql import Token, tokens_of
from policies.model.database.schema import Dialect, TableName
from policies.model.database.structure import FailedAssertion
from policies.model.spec import Assertion

# A read-only transaction lets these through, and its rollback does not undo them.
_ACTS = """
pg_(try_)?advisory_.* pg_(terminate|cancel)_backend pg_reload_conf pg_rotate_logfile pg_promote pg_switch_wal
pg_(create|drop|copy)_.*(slot|point) pg_replication_(slot_advance|origin_.*) pg_logical_(slot_get_.*|emit_message)
pg_stat_(statements_)?reset.* pg_wal_replay_(pause|resume) pg_(backup_st.*|st.*_backup) pg_file_(write|rename|unlink)
lo_(export|import) dblink.* set_config get_lock"""
_LOCKS_ROWS = {("FOR", "UPDATE"), ("FOR", "SHARE"), ("FOR", "KEY"), ("FOR", "NO"), ("LOCK", "IN")}


def assertion_checks(inspection: Inspection) -> Iterator[Check]:
    for assertion in inspection.expected.spec.assertions:
        yield Check(f"the assertion {assertion.name}", partial(_run, inspection, assertion), {"assertions": 1})


def one_query(sql: str, dialect: Dialect) -> str:
    """Fit to stand as a subquery: whole, and with no semicolon. It is the server that then keeps it from writing."""
    tokens = list(tokens_of(sql, dialect))
    while tokens and tokens[-1].keyword == ";":
        tokens.pop()
    if problem := _problem_in(tokens) or ("it holds a NUL" if "\0" in sql else ""):
        raise CannotAsk(f"it was not run, since {problem}")
    pieces, position = [], tokens[0].start
    for token in tokens:
        # SQLite takes a double-quoted name that it does not know for a string, which is never NULL.
        is_doubtful = dialect == "sqlite" and token.text.startswith('"')
        text = "`" + token.unquoted.replace("`", "``") + "`" if is_doubtful else token.text
        pieces += [sql[position : token.start], text]
        position = token.end
    return "".join(pieces)


def _problem_in(tokens: list[Token]) -> str:
    words = [token.keyword for token in tokens]
    if ";" in words:
        return "it has several statements"
    if not words or words[0] not in ("SELECT", "WITH", "VALUES", "TABLE", "("):
        return "it is not a query; an assertion starts with SELECT or WITH"
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth < 0 or word in ("'", '"', "`", "/*"):
            return "a parenthesis, a quote or a comment does not pair up"
    if depth:
        return "a parenthesis is not closed"
    acts = re.compile("|".join(_ACTS.split()), re.I)
    for token, following in pairwise(tokens):
        if (token.keyword, following.keyword) in _LOCKS_ROWS:
            return "it would lock rows"
        if following.keyword == "(" and token.kind != "string" and acts.fullmatch(token.unquoted):
            return f"`{token.unquoted}` does more than read"
    return ""


def _refuse_strays(inspection: Inspection, query: str) -> None:
    """PostgreSQL looks further along the search path for a table that a tenant lacks, and would test another's rows."""
    others = {table.name: table for table in inspection.catalog.tables}
    tokens = [*tokens_of(query, "postgresql"), Token("sign", ";", len(query), ";")]
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        name = token.text.lower() if token.kind == "word" else token.unquoted
        is_table = before.keyword in ("FROM", "JOIN") and after.keyword not in (".", "(")
        if is_table and name in others and not inspection.catalog.table(TableName(name)):
            raise CannotAsk(f"the tenant has no table `{name}`; if `{others[name]}` is meant, write that")


def _run(inspection: Inspection, assertion: Assertion) -> Iterator[FailedAssertion]:
    database = inspection.database
    query = one_query(assertion.sql, database.address.dialect)
    if inspection.tenant and database.address.dialect == "postgresql":
        _refuse_strays(inspection, query)
    if assertion.is_of_rows:
        if count := database.count_of(query):
            yield FailedAssertion(assertion, count)
        return
    rows = database.first_rows_of(query, 2)
    if not rows:
        yield FailedAssertion(assertion, 0, "no row")
    elif len(rows) > 1 or len(rows[0]) != 1:
        raise CannotAsk("`holds` takes one row of one value; to list the rows that are wrong, use `no_rows`")
    elif (value := rows[0][0]) is None:
        yield FailedAssertion(assertion, 0, "NULL")
    elif value in (0, b"\0"):  # MySQL's BIT(1) comes as a byte
        yield FailedAssertion(assertion, 0, "false")
    elif value not in (1, b"\1"):
        raise CannotAsk("its value is neither true nor false; make it a comparison, as `SELECT count(*) > 0 FROM ...`")
