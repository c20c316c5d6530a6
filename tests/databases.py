"""Real database servers for tests, on loopback and in folders of their own. conftest.py loads these fixtures."""

import os
import secrets
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.servers import free_ports, wait_for
from tests.support import program

PASSWORD = "pw-Zx81-of-tests"
# PostgreSQL and PgBouncer refuse to run as root. In a user namespace they have another id, and the same files.
AS_USER = ["unshare", "--user", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []


class Db(NamedTuple):
    """One database, as its administrator."""

    kind: str  # postgresql, mysql, mariadb or sqlite
    name: str  # for SQLite, the file
    port: int = 0
    folder: Path | None = None  # the server's

    @property
    def url(self):
        return self.url_as("admin")

    def url_as(self, user, password=PASSWORD):
        if self.kind == "sqlite":
            return f"sqlite:///{self.name}"
        return f"{self.kind}://{user}:{password}@127.0.0.1:{self.port}/{self.name}"

    def connect(self):
        """The driver's connection, in autocommit."""
        if self.kind == "sqlite":
            return sqlite3.connect(self.name, isolation_level=None)
        if self.kind == "postgresql":
            import psycopg

            return psycopg.connect(self.url, autocommit=True)
        import pymysql

        login = {"host": "127.0.0.1", "port": self.port, "user": "admin", "password": PASSWORD}
        flags = pymysql.constants.CLIENT.MULTI_STATEMENTS
        return pymysql.connect(**login, database=self.name or None, autocommit=True, client_flag=flags)

    def run(self, script):
        """Several statements, in one session."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            (cursor.executescript if self.kind == "sqlite" else cursor.execute)(script)
            while self.kind != "sqlite" and cursor.nextset():
                pass
        return self

    def rows(self, query):
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(query)
            return list(cursor.fetchall())

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self.run(f"CREATE DATABASE {name}")
        return self._replace(name=name)


def postgres_program(name):
    """One of the programs that come with the server, as `initdb` or `pg_dump`."""
    return str(Path(program("postgres")).resolve().with_name(name))


@contextmanager
def postgres_server(folder, settings=None):
    """It starts on `folder/data` as that is, if a base backup has put it there."""
    (port,) = free_ports(1)
    if not (folder / "data").exists():
        (folder / "password").write_text(PASSWORD)
        flags = ["--username=admin", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        _run([*AS_USER, postgres_program("initdb"), "--no-sync", *flags, "data"], folder)
    chosen = {"port": port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off"}
    flags = [f"--{name}={value}" for name, value in (chosen | (settings or {})).items()]
    server = Db("postgresql", "postgres", port, folder)
    with serving([*AS_USER, postgres_program("postgres"), "-D", "data", *flags], server):
        yield server


@contextmanager
def mysql_server(folder, kind="mysql", settings=()):
    (port,) = free_ports(1)
    (folder / "data").mkdir()
    binary = program("mysqld" if kind == "mysql" else "mariadbd")
    command = [binary, "--no-defaults", f"--datadir={folder}/data", *(["--user=root"] if os.geteuid() == 0 else [])]
    if kind == "mysql":
        _run([*command, "--initialize-insecure"], folder)
        command += ["--mysqlx=off", "--skip-log-bin", "--performance-schema=off"]
    else:
        unpacked = Path(binary).parent.parent / "mariadbd/usr"
        base = unpacked if unpacked.exists() else Path(binary).resolve().parent.parent
        command += [f"--basedir={base}"]
        scripts = sorted(base.glob("share/m*/m*_system_tables.sql")) + sorted(base.glob("share/m*/m*_tables_data.sql"))
        script = "CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"
        _run([*command, "--bootstrap"], folder, script + "".join(path.read_text() for path in scripts))
    (folder / "init.sql").write_text(
        f"CREATE USER admin@'%' IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO admin@'%' WITH GRANT OPTION;\n"
    )
    command += [f"--port={port}", "--bind-address=127.0.0.1", "--socket=socket", f"--init-file={folder}/init.sql"]
    command += ["--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0", *settings]
    server = Db(kind, "", port, folder)
    with serving(command, server):
        yield server


@contextmanager
def serving(command, server):
    """Runs `command` in the server's folder, from when it answers."""

    def answers():
        assert process.poll() is None, (server.folder / "log").read_text()
        try:
            return server.rows("SELECT 1")
        except Exception:
            return None

    with (
        open(server.folder / "log", "w") as log,
        subprocess.Popen(command, cwd=server.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            wait_for(answers)
            yield process
        finally:
            is_postgres = any(word.endswith("/postgres") for word in command)
            process.send_signal(signal.SIGQUIT if is_postgres else signal.SIGKILL)  # the first ends its children too


def _run(command, folder, stdin=""):
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="session")
def postgresql_instance(tmp_path_factory):
    with postgres_server(tmp_path_factory.mktemp("postgresql")) as server:
        yield server


@pytest.fixture(scope="session")
def mysql_instance(tmp_path_factory):
    with mysql_server(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_instance(tmp_path_factory):
    with mysql_server(tmp_path_factory.mktemp("mariadb"), "mariadb") as server:
        yield server


@pytest.fixture
def postgresql(postgresql_instance):
    database = postgresql_instance.new_database()
    yield database
    postgresql_instance.run(f"DROP DATABASE IF EXISTS {database.name} WITH (FORCE)")


@pytest.fixture
def mysql(mysql_instance):
    return mysql_instance.new_database()


@pytest.fixture
def mariadb(mariadb_instance):
    return mariadb_instance.new_database()


@pytest.fixture
def sqlite(tmp_path_factory):
    """Its file is made by the first statement."""
    return Db("sqlite", str(tmp_path_factory.mktemp("sqlite") / "test.db"))


@pytest.fixture(params=["mysql", "mariadb"])
def any_mysql(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgresql", "mysql", "mariadb", "sqlite"])
def any_database(request):
    return request.getfixturevalue(request.param)
