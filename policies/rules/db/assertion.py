import re
from collections.abc import Iterator

from policies.model.database.structure import FailedAssertion
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene
from policies.wording import counted


def check(model: Model) -> Iterator[Finding]:
    for assertion, rows, answer in model.seen(FailedAssertion):
        if not assertion.is_of_rows:
            result = f"gives {answer}, and must give true"
            fix = "Repair the data, or finish the migration that fills it."
        else:
            result = f"finds {counted(rows, 'row')}, and must find none"
            fix = "Run its query to list them. Repair them, or finish the migration that fills them."
        if rows == 1 and re.match(r"(?is)\s*select\s+count\s*\((?!.*\b(?:having|group)\b)", assertion.sql):
            fix = "A count is always one row. Select the rows themselves, or write `holds: SELECT count(*) = 0 ...`."
        yield Finding(f"the assertion `{assertion.name}` {result}", fix, assertion.name, (assertion.at,))


_USERS = "CREATE TABLE users (id int PRIMARY KEY, email text);\nINSERT INTO users VALUES (1, {});\n"
_SPEC = """\
database:
  url_env: PG_DSN
  assertions:
    emails-are-filled: {no_rows: SELECT id FROM users WHERE email IS NULL}
"""

RULE = Rule(
    "db/assertion",
    "error",
    "An assertion of gate.yaml does not hold",
    "A backfill that never ran, or that stopped halfway, leaves the schema as it should be. Only a query of your own "
    "can tell. `no_rows` lists the rows that are wrong; `holds` gives one true value, and neither NULL nor an empty "
    "result is that. The report gives counts, and never a row's values.",
    Example(
        "database.sql",
        _USERS.format("NULL"),
        _USERS.format("'a@example.com'"),
        {"gate.yaml": _SPEC},
        in_database=Scene(),
    ),
    check,
)
