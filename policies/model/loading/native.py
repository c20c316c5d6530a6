"""Packages with compiled parts."""

from typing import NamedTuple

from assertions.versions import parse_versions
from policies.model.packages import Requirement


def _by_module(table: str) -> dict[str, str]:
    return {row.partition("=")[0]: row.rpartition("=")[2] for row in table.split()}


# Python packages that cannot be imported without compiled code, their own or a dependency's, and their modules.
# Those that fall back on pure Python, such as MarkupSafe, PyYAML, SQLAlchemy and aiohttp, are not here.
COMPILED = _by_module(
    "fastapi pydantic pydantic-core=pydantic pydantic-settings=pydantic_settings sqlmodel openai anthropic "
    "psycopg2-binary=psycopg2 psycopg2 psycopg-binary=psycopg psycopg asyncpg mysqlclient=MySQLdb numpy pandas scipy "
    "scikit-learn=sklearn polars pyarrow pillow=PIL lxml grpcio=grpc orjson ujson msgspec gevent uvloop psutil "
    "confluent-kafka=confluent_kafka tiktoken torch matplotlib duckdb cryptography bcrypt"
)
# Their wheels serve every later Python too.
STABLE_ABI = ("cryptography", "bcrypt", "psutil", "polars")
_COMPILED_SINCE = {"fastapi": "0.100", "pydantic": "2", "sqlmodel": "0.0.14"}
ON_PYDANTIC = ("fastapi", "sqlmodel", "openai", "anthropic", "pydantic-settings")
# These work without their compiled parts, or a dependency's, but pip still picks a wheel for one platform.
WITH_SPEEDUPS = ("markupsafe", "jinja2", "flask", "pyyaml", "aiohttp", "greenlet")


class Addon(NamedTuple):
    """A Node package whose installer fetches or builds a binary for the machine that it runs on."""

    until: int = 999  # the major version from which it ships binaries for every libc
    is_for_one_node: bool = False


ADDONS = {
    "bcrypt": Addon(until=6),
    "@prisma/client": Addon(until=7),
    **dict.fromkeys(("sharp", "sqlite3", "canvas"), Addon()),
    "better-sqlite3": Addon(until=13, is_for_one_node=True),
    **dict.fromkeys(("isolated-vm", "node-rdkafka", "re2", "libxmljs2"), Addon(is_for_one_node=True)),
}


class Library(NamedTuple):
    """A shared library that a Python package loads and does not carry."""

    module: str
    name: str
    given_by: str  # a pattern for the system packages that hold it or depend on it
    on_debian: str
    on_alpine: str
    instead: str = ""  # a package that carries it
    is_built: bool = True  # pip compiles it against the library's headers
    is_in_full_image: bool = True


_LIBPQ = "libpq.so.5", r".*(libpq|postgres|postgis|gdal).*", "libpq5", "libpq"
_MARIADB = "libmariadb.so.3", r".*(mysql|mariadb|gdal).*", "libmariadb3", "mariadb-connector-c"
_GL = r".*(libgl(?!ib)|mesa|ffmpeg|libav|opencv|xorg|xvfb|qt|gtk|chrom|firefox|vlc|office|gstreamer|glut|glfw).*"
LIBRARIES = {
    "psycopg2": Library("psycopg2", *_LIBPQ, "psycopg2-binary"),
    "psycopg": Library("psycopg", *_LIBPQ, "psycopg-binary", is_built=False),
    "mysqlclient": Library("MySQLdb", *_MARIADB),
    "opencv-python": Library(
        "cv2", "libGL.so.1", _GL, "libgl1 libglib2.0-0", "mesa-gl", "opencv-python-headless", False, False
    ),
    "python-magic": Library(
        "magic", "libmagic", r".*magic.*|file.*|dpkg-dev|build-.*", "libmagic1", "libmagic", "", False
    ),
    "pyodbc": Library(
        "pyodbc", "libodbc.so.2", r".*(odbc|mssql|freetds|gdal).*", "unixodbc", "unixodbc", "", False, False
    ),
    "weasyprint": Library(
        "weasyprint",
        "libpango",
        rf".*(pango|weasy|rsvg|graphviz|magick|vips).*|{_GL}",
        "libpangoft2-1.0-0",
        "pango",
        "",
        False,
    ),
}


def is_compiled(name: str, declared: dict[str, Requirement]) -> bool:
    """Pydantic 1 falls back on pure Python, and so does all that is built on it."""
    if name == "psycopg":
        return bool({"binary", "c"}.intersection(declared[name].extras))
    if name in ON_PYDANTIC and not is_compiled("pydantic", declared):
        return False
    allowed, since = declared[name].allowed if name in declared else None, _COMPILED_SINCE.get(name)
    later = parse_versions(f">={since}") if since else None
    return not (allowed and later) or allowed.overlaps(later)
