"""Small Alembic projects in memory."""

from textwrap import dedent, indent

from gate.readers.migrations import find_histories
from policies.model.source import UNKNOWN
from tests.support import reading_of

INI = "[alembic]\nscript_location = migrations\n"
ENV = "from alembic import context\n"


def script(name, parent=None, more=""):
    return f"revision = {name!r}\ndown_revision = {parent!r}\n{more}\n\ndef upgrade():\n    pass\n"


def project(*scripts, **files):
    versions = {f"migrations/versions/{number}_step.py": text for number, text in enumerate(scripts)}
    return {"alembic.ini": INI, "migrations/env.py": ENV, **versions, **files}


def history_of(files):
    [history] = find_histories(reading_of(files))
    return history


def revision_with(body, above=""):
    """With nothing above, the body starts on line 6."""
    head = "import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = 'a', None\n"
    return f"{head}{dedent(above).strip()}\ndef upgrade():\n{indent(dedent(body).strip(), '    ')}\n"


def operations_of(body, above="", **files):
    return list(history_of(project(revision_with(body, above), **files)).revisions["a"].operations)


def brief(operations, *fields):
    """Each as `kind table(columns)`, then the fields that are asked for and set."""

    def line(one):
        columns = f"({', '.join(one.columns)})" if one.columns else ""
        values = ((field, getattr(one, field)) for field in fields)
        more = [field if value is True else f"{field}={plain(value)}" for field, value in values if value]
        return " ".join(filter(None, [one.kind, f"{one.table or ''}{columns}", *more])).replace(UNKNOWN, "?")

    def plain(value):
        return ",".join(value) if type(value) is tuple else value

    return [line(one) for one in operations]
