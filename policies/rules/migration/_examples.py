"""The projects in which the rules' examples stand."""

from policies.rule import Example


def empty_revision(name: str, parent: str | None) -> str:
    return f"revision = {name!r}\ndown_revision = {parent!r}\n\ndef upgrade(): ...\n".replace("'", '"')


def graph_example(bad: str, good: str) -> Example:
    """A third revision, after `a1` and `b2`."""
    beside = {
        "alembic.ini": "[alembic]\nscript_location = migrations\n",
        "migrations/env.py": "from alembic import context\n",
        "migrations/versions/a1.py": empty_revision("a1", None),
        "migrations/versions/b2.py": empty_revision("b2", "a1"),
    }
    return Example("migrations/versions/new.py", bad, good, beside)


GOOD_REVISION = empty_revision("c3", "b2")


def revision_with(body: str, name: str = "2", parent: str | None = "1") -> str:
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    head = f"import sqlalchemy as sa\nfrom alembic import op\n\nrevision, down_revision = {name!r}, {parent!r}\n"
    return f"{head}\n\ndef upgrade():\n{lines}"


ENV = {"migrations/env.py": "from alembic import context\n\ncontext.run_migrations()\n"}
FIRST = "migrations/versions/1.py"
_ORDERS = 'op.execute("CREATE TABLE orders (id int PRIMARY KEY, customer_id int, note text)")'


def change_example(bad: str, good: str, beside: dict[str, str] | None = None) -> Example:
    """Two upgrades of a table `orders`, on PostgreSQL."""
    files = {"gate.yaml": 'versions: {postgres: "17"}\n', **ENV, FIRST: revision_with(_ORDERS, "1", None)}
    files |= beside or {}
    return Example("migrations/versions/2.py", revision_with(bad), revision_with(good), files, is_new=True)
