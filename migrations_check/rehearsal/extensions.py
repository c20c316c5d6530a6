"""PostgreSQL's extensions, most of which only a superuser may install."""

import re
from collections.abc import Iterable

from migrations_check.rehearsal.scratch import Scratch
from migrations_check.writer import Refused, Writer

# These reach other databases, the server's files or its shell.
_FAR_REACHING = re.compile(r"dblink|adminpack|http|pg_cron|pg_net|plsh|plr|.*_fdw|.*pl[a-z0-9]+u")
_NAME = r'"[\w-]+"|\w+'
_CREATE = re.compile(
    rf"(?i)CREATE\s+EXTENSION\s+(IF\s+NOT\s+EXISTS\s+)?({_NAME})(?:\s+WITH)?(?:\s+SCHEMA\s+({_NAME}))?"
)


def install_extension(scratch: Scratch, statement: str) -> None:
    """By the server's login, which runs a statement of our own and none of the given text."""
    if not (found := _CREATE.match(statement)):
        raise Refused("its name cannot be read")
    _, name, schema = found.groups()
    if _FAR_REACHING.fullmatch(name.strip('"').lower()):
        raise Refused("it reaches outside the scratch database")
    with Writer(scratch.admin) as admin:
        admin.run(f"CREATE EXTENSION IF NOT EXISTS {name}" + (f" SCHEMA {schema}" if schema else ""))


def provide_extensions(scratch: Scratch, sources: Iterable[str]) -> None:
    """Installs ahead those that the revisions ask for with IF NOT EXISTS, and that their login may not install."""
    if scratch.address.dialect != "postgresql" or scratch.address == scratch.admin:
        return
    wanted = dict.fromkeys(
        found[0] for text in sources for found in _CREATE.finditer(text.replace("\\", "")) if found[1]
    )
    with Writer(scratch.address) as writer:
        for statement in wanted:
            is_allowed = writer.attempt(f"BEGIN; {statement}")
            writer.run("ROLLBACK")
            if not is_allowed:
                try:
                    install_extension(scratch, statement)
                except Refused:
                    continue  # the revision will say so, if it gets that far
