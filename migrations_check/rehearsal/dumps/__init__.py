"""Restores a dump into a scratch database, and nowhere else."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack

from migrations_check.address import parse_address
from migrations_check.errors import CannotAsk
from migrations_check.rehearsal.dumps.files import Dump, opened
from migrations_check.rehearsal.dumps.loading import load_sql
from migrations_check.rehearsal.scratch import Scratch
from migrations_check.writer import Writer
from policies.rule import Gap

_USUAL_COLLATION = """
SELECT table_collation FROM information_schema.tables WHERE table_schema = DATABASE() AND table_collation IS NOT NULL
GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"""


def restore(dump: Dump, scratch: Scratch) -> list[Gap]:
    """Gives what was left out. Raises `CannotAsk`."""
    if dump.form == "database":
        _copy_file(dump.path, scratch.address.database)
        return []
    if dump.form == "archive":
        return _restore_archive(dump, scratch)
    with opened(dump.path) as stream:
        gaps = load_sql(stream, scratch, dump.path)
    if scratch.address.dialect == "mysql":
        # A dump seldom has the database's own collation, which a new table needs for its keys to the old ones.
        with Writer(scratch.address) as writer:
            for (collation,) in writer.run(_USUAL_COLLATION):
                writer.attempt(f"ALTER DATABASE {scratch.address.database} COLLATE {collation}")
    return gaps


def _copy_file(source: str, target: str) -> None:
    """SQLite never opens the source. What a log or a journal beside it holds is part of the database."""
    for suffix in ("", "-wal", "-journal"):
        if os.path.exists(path := os.path.realpath(source) + suffix):
            with opened(path) as stream, open(target + suffix, "wb") as copy:
                shutil.copyfileobj(stream, copy)
    with Writer(parse_address(f"sqlite:///{target}")) as writer:
        writer.run("SELECT count(*) FROM sqlite_master")  # this takes them in


def _restore_archive(dump: Dump, scratch: Scratch) -> list[Gap]:
    """pg_restore only turns it into SQL, and is told of no server."""
    if not (program := shutil.which("pg_restore")):
        raise CannotAsk("`pg_restore` is not installed; install PostgreSQL's client, or dump with `--format=plain`")
    with ExitStack() as stack:
        path = os.path.abspath(dump.path)
        if dump.is_compressed:
            path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "dump")
            with opened(dump.path) as stream, open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        said = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        words = [program, "--create", "--no-owner", "--no-privileges", "--no-tablespaces", "--file=-", path]
        process = stack.enter_context(
            subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=said)
        )
        stack.callback(process.kill)
        assert process.stdout
        try:
            gaps = load_sql(process.stdout, scratch, dump.path)
        except CannotAsk:
            if not said.tell():
                raise
        else:
            if not process.wait():
                return gaps
        said.seek(0)
        raise CannotAsk(" ".join(said.read(400).split()) + "; is the dump whole, and pg_restore as new as its pg_dump?")
