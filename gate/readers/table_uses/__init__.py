"""Where the application's code names certain tables and their columns: in ORM models, and in SQL."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from gate.readers.reading import Reading
from gate.readers.table_uses.literals import SUFFIXES, sql_texts
from gate.readers.table_uses.models import Models
from gate.readers.table_uses.queries import uses_in_query
from policies.model.database.change import Use
from policies.model.database.migration import History
from policies.model.files import is_inside, parents
from policies.model.source import Text
from policies.patterns import lazy_pattern

_MIGRATIONS = lazy_pattern(r"(?i)(?:^|/)[^/]*(?:migrat|alembic)[^/]*(?:/|$)|\.min\.js$|(?:^|/)(?:dist|build)/")
# Code that may never run again.
_OCCASIONAL = lazy_pattern(
    r"(?i)(?:^|/)(?:scripts?|tools?|bin|contrib|notebooks?|benchmarks?|seeds?|archived?|legacy|deprecated)/"
    r"|backfill|one[-_]?off"
)
# Code that speaks to one of these may mean its table of the same name.
_OTHER_STORES = lazy_pattern(r"(?i)clickhouse|bigquery|snowflake|redshift|duckdb|cassandra|tinybird|\bathena|\btrino")
_PROJECT_FILES = (
    *("pyproject.toml", "setup.py", "requirements.txt", "Pipfile", "package.json", "go.mod", "Cargo.toml"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json"),
)


def find_uses(
    reading: Reading, history: History, histories: Sequence[History], wanted: Collection[tuple[str, str]]
) -> list[Use]:
    """`wanted` holds a table and a column, or a table and an empty name, in lower case."""
    texts = list(_application(reading, history, histories))
    tables = {table for table, _ in wanted}
    uses = list(Models([text for text in texts if text.at.path.endswith(".py")]).uses(tables))
    uses += (use for text in texts for use in _in_queries(text, history, wanted))
    home = _home(reading, history)

    def is_sure(path: str) -> bool:
        return is_inside(path, home) and not _OCCASIONAL.search(path.removeprefix(home)) and _is_run(reading, path)

    found = (use for use in uses if (use.table.name, use.column) in wanted)
    return [use._replace(is_sure=use.is_sure and is_sure(use.at.path)) for use in found]


def _in_queries(file: Text, history: History, wanted: Collection[tuple[str, str]]) -> Iterator[Use]:
    if not _mentions(file, wanted):
        return
    is_ours = not _OTHER_STORES.search(file.at.path + file.value)
    for query in sql_texts(file):
        if _mentions(query, wanted):
            yield from (use._replace(is_sure=use.is_sure and is_ours) for use in uses_in_query(query, history.dialect))


def _mentions(text: Text, wanted: Collection[tuple[str, str]]) -> bool:
    lowered = text.value.lower()
    return any(table in lowered and column in lowered for table, column in wanted)


def _application(reading: Reading, history: History, histories: Sequence[History]) -> Iterator[Text]:
    """Without migrations, and without the code that lies nearer to another history."""
    revisions = {revision.at.path for one in histories for revision in one.revisions.values()}
    folders = tuple(f"{folder}/" for one in histories for folder in one.version_folders)
    for path in (path for path in reading.find("deployed") if path.endswith(SUFFIXES) and not path.startswith(folders)):
        inner = path.removeprefix(posixpath.commonpath([path, posixpath.dirname(history.folder)]))
        if path not in revisions and not _MIGRATIONS.search(inner):
            nearness = [len(posixpath.commonpath([path, one.folder])) for one in (history, *histories)]
            if nearness[0] == max(nearness) and (text := reading.peek(path)):
                yield text


def _home(reading: Reading, history: History) -> str:
    """The project that holds the history. Code outside it may have a database of its own."""
    for folder in parents(history.folder):
        is_project = any(reading.index.is_file(posixpath.join(folder, name)) for name in _PROJECT_FILES)
        if is_project and not _MIGRATIONS.search(posixpath.basename(folder)):
            return folder
    return ""


def _is_run(reading: Reading, path: str) -> bool:
    """A file of SQL that is not kept as the application's queries may be a note, or a script that ran once."""
    if not path.endswith(".sql") or re.search("(?i)quer(?:y|ies)", path):
        return True
    text = reading.peek(path)
    return bool(text and re.search(r"(?:--|/\*) *(?:name:|@name|:name)", text.value))
