"""Alembic's configuration: the sections of an ini file, and `[tool.alembic]`."""

import configparser
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gate.readers.reading import Reading
from policies.model.source import UNKNOWN

HERE = "%(here)s"
_SEPARATORS = {"space": " ", "newline": "\n", "os": ":", ":": ":", ";": ";"}


class Config(NamedTuple):
    path: str = ""
    section: str = "alembic"
    script_location: str = ""  # paths keep `%(here)s`, and hold `UNKNOWN` for what the caller gives
    version_locations: tuple[str, ...] = ()
    is_recursive: bool = False
    url: str = ""
    options: Mapping[str, Any] = {}


def read_configs(reading: Reading, path: str) -> list[Config]:
    """One for each environment. Raises ValueError for a file that Alembic could not read."""
    text = reading.peek(path)
    if not text:
        raise ValueError("it cannot be read")
    if path.endswith(".toml"):
        table = _tool_table(text.value)
        return [_config(path, "alembic", table)] if table else []
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text.value)
    except configparser.Error as error:
        raise ValueError(f"it is not a valid ini file ({type(error).__name__})") from error
    shared: dict[str, Any] = {}
    pyproject = posixpath.join(posixpath.dirname(path), "pyproject.toml")
    if reading.index.is_file(pyproject) and (beside := reading.peek(pyproject)):
        with suppress(ValueError):
            shared = _tool_table(beside.value)
    # What `[DEFAULT]` holds is in every section, logging's too.
    sections = [name for name in parser.sections() if name == "alembic" or "script_location" in parser[name]]
    sections = [name for name in sections if not re.match(r"(?:logger|handler|formatter)(?:s$|_)|post_write", name)]
    sections.sort(key=lambda name: name != "alembic")
    return [_config(path, name, shared | _expanded(dict(parser[name]))) for name in sections]


def _tool_table(source: str) -> dict[str, Any]:
    if not re.search(r"(?m)^\s*(?:\[\s*tool\s*\.\s*|tool\.)?alembic\s*[\].]", source):
        return {}
    import tomllib

    tools = tomllib.loads(source).get("tool")
    table = tools.get("alembic") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else {}


def _expanded(options: dict[str, str]) -> dict[str, str]:
    def expand(value: str, depth: int) -> str:
        def replace(found: re.Match[str]) -> str:
            if found[0] in ("%%", HERE):
                return HERE if found[1] else "%"
            return expand(options.get(found[1].lower(), UNKNOWN), depth + 1) if depth < 3 else UNKNOWN

        return re.sub(r"%%|%\((\w+)\)s", replace, value)

    return {name: expand(value, 0) for name, value in options.items()}


def _config(path: str, section: str, options: Mapping[str, Any]) -> Config:
    locations = options.get("version_locations") or []
    if isinstance(locations, str):
        separator = _SEPARATORS.get(str(options.get("path_separator") or options.get("version_path_separator")))
        locations = locations.split(separator) if separator else re.split(r", *| +", locations)
    return Config(
        path,
        section,
        str(options.get("script_location", "")),
        tuple(filter(None, (str(one).strip() for one in locations))) if isinstance(locations, list) else (),
        options.get("recursive_version_locations") in ("true", True),
        str(options.get("sqlalchemy.url", "")),
        options,
    )
