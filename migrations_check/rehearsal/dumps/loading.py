"""Runs a dump's statements. No client program sees the dump, so none of its commands is ever obeyed."""

import re
from collections.abc import Iterator
from typing import IO

from migrations_check.errors import CannotAsk
from migrations_check.rehearsal.dumps.files import Lines
from migrations_check.rehearsal.dumps.statements import Statement, statements_in
from migrations_check.rehearsal.extensions import install_extension
from migrations_check.rehearsal.scratch import Scratch
from migrations_check.writer import Refused, Writer
from policies.rule import Gap

_SWITCH = re.compile(r"(?i)(?:\\c|\\connect|\\u|use)\s+(.*?);?$")
_HARMLESS = re.compile(r"\\(?:(?:un)?restrict|set|unset|q?echo|encoding|timing|pset)\b|\.(?:dbconfig|print|echo|bail)")
# What is about the server, who owns what, or other servers.
_LEFT_OUT = {
    "postgresql": re.compile(
        r"(?is)(?:CREATE|ALTER|DROP) (?:DATABASE|ROLE|USER|GROUP|TABLESPACE|SYSTEM|PUBLICATION|SUBSCRIPTION|OWNED)\b"
        r"|GRANT|REVOKE|REASSIGN|COMMENT ON|SECURITY LABEL|ALTER DEFAULT PRIVILEGES|ALTER .* OWNER TO (?:\w+|\".*\")$"
        r"|R?E?SET (?:SESSION AUTHORIZATION|ROLE|default_tablespace)|(?:BEGIN|START TRANSACTION|COMMIT)\b"
        r"|ALTER TABLE .* (?:DIS|EN)ABLE TRIGGER ALL$"
    ),
    "mysql": re.compile(
        r"(?is)(?:CREATE|ALTER|DROP) (?:DATABASE|SCHEMA|ROLE|USER|SERVER|TABLESPACE|EVENT)\b|GRANT|REVOKE|FLUSH"
        r"|CHANGE (?:MASTER|REPLICATION)|(?:START|STOP|RESET) (?:SLAVE|REPLICA|MASTER)|(?:UN)?INSTALL|SHUTDOWN|KILL"
        r"|SET (?:@@)?(?:GLOBAL|PERSIST|PASSWORD)|SET (?:@@SESSION\.)?SQL_LOG_BIN|(?:UN)?LOCK TABLES"
    ),
    "sqlite": re.compile(r"(?i)PRAGMA (?:foreign_keys|\w+_directory)"),
}
_DEFINER = re.compile(rb"(?i)\bDEFINER\s*=\s*(?:`[^`]*`|'[^']*'|[\w.]+)(?:@(?:`[^`]*`|'[^']*'|[\w.%]+))?")
_OF_ROWS = re.compile(r"(?i)INSERT|REPLACE|COPY|CREATE (?:UNLOGGED )?TABLE")
_OF_NO_WEIGHT = re.compile(r"(?i)SET |DROP |ALTER .* DROP ")  # another version's settings, and `--clean`
_OF_CONSTRAINTS = re.compile(r"(?i)ALTER TABLE|CREATE (?:UNIQUE )?INDEX|SELECT")
_COPY = re.compile(rb"(?is)COPY\s.*\sFROM\s+stdin\b")
_DATABASE_SETTING = re.compile(r'(?i)ALTER DATABASE (?:\w+|"[^"]*") (SET (?:search_path|"?TimeZone"?) .*)')
_CHARACTER_SET = re.compile(r"(?i)CREATE (?:DATABASE|SCHEMA) .*?(CHARACTER SET \w+(?: COLLATE \w+)?)")
_BROKEN_KEY = "23503"


def load_sql(stream: IO[bytes], scratch: Scratch, path: str) -> list[Gap]:
    """Gives what could not be restored. Without a table or its rows it is of no use, and that raises `CannotAsk`."""
    with Writer(scratch.address) as writer:
        if writer.dialect == "sqlite":
            import sqlite3

            writer.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # which also stops VACUUM INTO
            writer.run("PRAGMA synchronous = OFF")
        gaps = list(_load(Lines(stream), writer, scratch, path))
        if writer.dialect == "sqlite" and writer.connection.in_transaction:
            raise CannotAsk("it is cut short: its transaction is never committed")
        if writer.dialect == "mysql":
            writer.run("COMMIT")
    return gaps


def _load(lines: Lines, writer: Writer, scratch: Scratch, path: str) -> Iterator[Gap]:
    databases: set[str] = set()  # that it has put tables in
    current = lacking = ""
    for statement in statements_in(lines, writer.dialect):
        words = _plain_words(statement)
        if switch := _SWITCH.match(words):
            current = switch[1]
        elif statement.is_command and not _HARMLESS.match(words):
            raise CannotAsk(f"line {statement.line} is the client's command `{words.split()[0][:20]}`, and none is run")
        elif _LEFT_OUT[writer.dialect].match(words):
            _keep_settings(words, writer)
        elif not statement.is_command:
            databases.update([current] if _OF_ROWS.match(words) else ())
            if len(databases) > 1:
                raise CannotAsk("it holds several databases; dump only the project's")
            try:
                _run(statement, words, lines, writer, scratch)
            except Refused as refusal:
                why = _without_values(refusal, words)
                if _OF_ROWS.match(words):
                    raise CannotAsk(f"the statement at line {statement.line} failed: {why}{lacking}") from None
                if words.upper().startswith("CREATE EXTENSION"):
                    lacking = f"; before it, {why}: use a `--server` or an `--image` that has it"
                if not _OF_NO_WEIGHT.match(words):
                    what = " ".join(re.split(r"[('$]", words.replace(" IF NOT EXISTS", ""))[0].split()[:5])
                    is_needed = bool(_OF_CONSTRAINTS.match(words))
                    yield Gap(f"`{what}` in {path}", f"it could not be restored: {why}", is_needed=is_needed)


def _plain_words(statement: Statement) -> str:
    """Its start, as the patterns above spell it."""
    start = _DEFINER.sub(b"", statement.text[:2000]).decode(errors="replace")
    return " ".join(re.sub(r"/\*M?!\d*|\*/", " ", start).split())


def _keep_settings(words: str, writer: Writer) -> None:
    """Those of the dumped database that change what a migration does."""
    if found := (_DATABASE_SETTING if writer.dialect == "postgresql" else _CHARACTER_SET).match(words):
        writer.attempt(f"ALTER DATABASE {writer.address.database} {found[1].partition(';')[0]}")


def _run(statement: Statement, words: str, lines: Lines, writer: Writer, scratch: Scratch) -> None:
    if writer.dialect == "sqlite":
        writer.run(statement.text.decode(errors="replace"))
    elif writer.dialect == "mysql":
        writer.run(statement.text if _OF_ROWS.match(words) else _DEFINER.sub(b"", statement.text, count=1))
    elif _COPY.match(statement.text):
        _copy(statement, lines, writer)
    else:
        try:
            writer.run(statement.text)
        except Refused as refusal:
            if words.upper().startswith("CREATE EXTENSION"):
                install_extension(scratch, words)
            elif refusal.code == _BROKEN_KEY and "FOREIGN KEY" in words.upper():
                writer.run(statement.text + b" NOT VALID")  # the source had orphans, which the baseline will show
            else:
                raise


def _copy(statement: Statement, lines: Lines, writer: Writer) -> None:
    try:
        with writer.connection.cursor().copy(statement.text) as copy:
            rows = bytearray()
            for line in lines:
                if line in (b"\\.\n", b"\\.\r\n", b"\\."):
                    break
                rows += line
                if len(rows) > 1 << 17:
                    copy.write(bytes(rows))
                    rows.clear()
            else:
                raise CannotAsk(f"it is cut short, in the rows from line {statement.line} on")
            copy.write(bytes(rows))
    except writer.connection.Error as error:
        raise writer.refusal(error) from None


def _without_values(refusal: Refused, words: str) -> str:
    """A dump holds real rows, and a refusal may quote one."""
    if re.match(r"(?i)INSERT|REPLACE|COPY", words) and not refusal.code.startswith(("42", "114")):
        return re.sub(r"""(?s)['"].*""", "…", str(refusal))
    return str(refusal)
