"""Runs `gate db` in this process, in a project on disk."""

import io
import json
from contextlib import chdir, redirect_stdout
from textwrap import dedent, indent

from gate.cli.main import run

ENV_PY = """\
import os

from alembic import context
from sqlalchemy import create_engine

try:
    from models import metadata
except ModuleNotFoundError:
    metadata = None

with create_engine(os.environ["PG_DSN"]).connect() as connection:
    context.configure(connection=connection, target_metadata=metadata)
    with context.begin_transaction():
        context.run_migrations()
"""


def gate_db(command, *words, folder=None):
    """The JSON report, with the exit code as `exit`. With no folder, no project is read."""
    options = ["--format", "json", *([] if folder else ["--no-project"])]
    with chdir(folder or "."), redirect_stdout(io.StringIO()) as output:
        code = run(["db", command, *options, *map(str, words)])
    return {**json.loads(output.getvalue() or "{}"), "exit": code}


def found(report):
    return [(finding["rule"], finding["severity"], finding["subject"]) for finding in report["findings"]]


def revision(id, parent, upgrade, downgrade="pass"):
    """The first line of `upgrade` is line 9."""
    up, down = (indent(dedent(body).strip(), "    ") for body in (upgrade, downgrade))
    head = f"import sqlalchemy as sa\nfrom alembic import op\n\nrevision = {id!r}\ndown_revision = {parent!r}\n"
    return f"{head}\n\ndef upgrade():\n{up}\n\n\ndef downgrade():\n{down}\n"


def alembic_project(*upgrades, models=None, spec=""):
    """The files of a project with the revisions 0001, 0002... Each is a body, or an upgrade's and a downgrade's."""
    files = {
        "gate.yaml": "database:\n  url_env: PG_DSN\n" + indent(dedent(spec).strip(), "  ") + "\n",
        "alembic.ini": "[alembic]\nscript_location = migrations\nprepend_sys_path = .\npath_separator = os\n",
        "migrations/env.py": ENV_PY,
    }
    for number, bodies in enumerate(upgrades, 1):
        parent = f"{number - 1:04}" if number > 1 else None
        bodies = [bodies] if isinstance(bodies, str) else bodies
        files[f"migrations/versions/{number:04}.py"] = revision(f"{number:04}", parent, *bodies)
    return files | (
        {"models.py": "import sqlalchemy as sa\n\nmetadata = sa.MetaData()\n" + dedent(models)} if models else {}
    )
