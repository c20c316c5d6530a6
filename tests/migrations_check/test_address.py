import os
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import make_url

from migrations_check.address import parse_address
from migrations_check.errors import BadAddress

SECRET = "Zx81secret"


@pytest.mark.parametrize(
    ("url", "dialect", "name", "user", "password"),
    [
        ("postgres://app:pw@db/shop", "postgresql", "db/shop", "app", "pw"),
        (" 'postgresql+asyncpg://app:pw@db:5433/shop'\r\n", "postgresql", "db:5433/shop", "app", "pw"),
        ('"POSTGRESQL+psycopg2://app@[::1]:5433/my%20shop"', "postgresql", "[::1]:5433/my shop", "app", ""),
        ("postgresql://app:pw@a:1,b:2/shop", "postgresql", "a:1,b:2/shop", "app", "pw"),
        ("postgresql://app@/shop?host=a:1&host=b:2", "postgresql", "a:1,b:2/shop", "app", ""),
        ("postgresql:///shop?host=a,b&port=7", "postgresql", "a:7,b:7/shop", "", ""),
        ("postgresql://app@%2Frun%2Fpg/shop", "postgresql", "/run/pg/shop", "app", ""),
        ("postgresql://app:pw@/shop?host=/cloudsql/p:r:i", "postgresql", "/cloudsql/p:r:i/shop", "app", "pw"),
        ("postgresql://me@server:pw@db/shop", "postgresql", "db/shop", "me@server", "pw"),
        ("postgresql://db:5432/shop?user=me@server&password=p@s+s", "postgresql", "db:5432/shop", "me@server", "p@s+s"),
        ("postgresql://app:pw@db/shop?tag=a@b", "postgresql", "db/shop", "app", "pw"),
        ("postgresql://app:a#b/c?d%e@db/shop", "postgresql", "db/shop", "app", "a#b/c?d%e"),
        ("postgresql://app:12/a?b=c@db/shop", "postgresql", "db/shop", "app", "12/a?b=c"),
        ("postgresql://app:p@ss/w@rd@db/shop", "postgresql", "db/shop", "app", "p@ss/w@rd"),
        ("jdbc:postgresql://db/shop?user=app&password=pw", "postgresql", "db/shop", "app", "pw"),
        (r"host=db port = 6 dbname=shop user=app password='a \'b'", "postgresql", "db:6/shop", "app", "a 'b"),
        ("service=prod", "postgresql", "prod", "", ""),
        ("mysql+aiomysql://app:pw@db/shop?charset=utf8mb4", "mysql", "db/shop", "app", "pw"),
        ("mariadb://app:pw@db", "mysql", "db/", "app", "pw"),
        ("mysql+mysqldb://app@/shop?unix_socket=/run/my.sock", "mysql", "/run/my.sock/shop", "app", ""),
        ("mysql://app:pw@tcp(db:3307)/shop?parseTime=true", "mysql", "db:3307/shop", "app", "pw"),
        ("app:pw@unix(/run/my.sock)/shop", "mysql", "/run/my.sock/shop", "app", "pw"),
    ],
)
def test_a_servers_url(url, dialect, name, user, password):
    address = parse_address(url)
    assert (address.dialect, repr(address), address.user, address.password) == (dialect, name, user, password)
    other = address.with_database("a b/c").with_login("u@", "p@:/?#%+ ")
    assert (other.database, other.user, other.password) == ("a b/c", "u@", "p@:/?#%+ ")
    assert (other.options, other.driver) == (address.options, address.driver)
    assert make_url(other.for_sqlalchemy()).password == "p@:/?#%+ "


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("sqlite:///app.db", "app.db"),
        ("sqlite+aiosqlite:///./data/app.db?timeout=5", "./data/app.db"),
        ("sqlite:////srv/my app#1.db", "/srv/my app#1.db"),
        ("sqlite:///file:/srv/app.db?mode=rw&uri=true", "/srv/app.db"),
        ("sqlite://app.db", "app.db"),
        ("sqlite3:app.db", "app.db"),
        ("file:./dev.db", "./dev.db"),
        ("file:///srv/a%20b.db?cache=shared", "/srv/a b.db"),
        ("jdbc:sqlite:/srv/app.db", "/srv/app.db"),
        ("data/app.sqlite3", "data/app.sqlite3"),
    ],
)
def test_a_files_url(url, path):
    address = parse_address(url)
    assert (address.dialect, address.database) == ("sqlite", path)
    assert make_url(address.for_sqlalchemy("aiosqlite")).database == os.path.abspath(path)


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("postgresql+asyncpg://db/x?ssl=verify-full&prepared_statement_cache_size=0", {"sslmode": "verify-full"}),
        ("postgres://db/x?ssl=true&sslmode=prefer", {"sslmode": "require"}),
        ("jdbc:postgresql://db/x?ssl=true", {"sslmode": "verify-full"}),
        (
            "postgres://db/x?sslmode=no-verify&channelBinding=require",
            {"sslmode": "require", "channel_binding": "require"},
        ),
        ("postgres://db/x?sslaccept=strict&sslcert=ca.pem", {"sslmode": "verify-full", "sslrootcert": "ca.pem"}),
        ("postgres://db/x?schema=My%20App&pgbouncer=true", {"options": r'-csearch_path="My\ App"'}),
        ("postgres://db/x?options=-c+search_path%3Da,b", {"options": "-c search_path=a,b"}),
        ("mysql://db/x?ssl-mode=verify_identity", {"ssl_mode": "VERIFY_IDENTITY"}),
        ("jdbc:mysql://db/x?useSSL=true&verifyServerCertificate=true", {"ssl_mode": "VERIFY_CA"}),
        ("mysql://db/x?tls=true", {"ssl_mode": "VERIFY_IDENTITY"}),
        ("mysql://db/x?tls=skip-verify", {"ssl_mode": "REQUIRED"}),
        ('mysql://db/x?ssl={"rejectUnauthorized":true}', {"ssl_mode": "VERIFY_IDENTITY"}),
        ("mysql://db/x?sslaccept=strict&sslcert=ca.pem", {"ssl_mode": "VERIFY_IDENTITY", "ssl_ca": "ca.pem"}),
        ("mysql://db/x?ssl_ca=ca.pem", {"ssl_mode": "VERIFY_CA", "ssl_ca": "ca.pem"}),
        ("mysql+pymysql://db/x?ssl_ca=ca.pem", {"ssl_mode": "VERIFY_IDENTITY", "ssl_ca": "ca.pem"}),
        ("mysql+pymysql://db/x?ssl_ca=ca.pem&ssl_check_hostname=false", {"ssl_mode": "VERIFY_CA", "ssl_ca": "ca.pem"}),
        ("mysql://db/x?ssl_disabled=true", {"ssl_mode": "DISABLED"}),
    ],
)
def test_options_keep_their_meaning(url, options):
    address = parse_address(url)
    assert address.options == options
    if options.get("ssl_mode") != "DISABLED":
        assert parse_address(address.for_sqlalchemy()).options.items() >= options.items()


def test_another_driver_gets_its_own_spelling_or_none():
    address = parse_address("postgres://app:pw@db/x?sslmode=require")
    assert address.for_sqlalchemy("asyncpg") == "postgresql+asyncpg://app:pw@db/x?ssl=require"
    with pytest.raises(BadAddress, match="cannot say `sslrootcert`"):
        parse_address("postgres://db/x?sslrootcert=ca.pem").for_sqlalchemy("asyncpg")
    with pytest.raises(BadAddress, match="TLS"):
        parse_address("mysql://db/x?ssl=true").for_sqlalchemy("aiomysql")


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("", "must start with"),
        (f"oracle://app:{SECRET}@db/x", "must start with"),
        (f"app:{SECRET}@db/x", "must start with"),
        (f"DATABASE_URL=postgres://app:{SECRET}@db/x", "must start with"),
        (f"postgres://app:{SECRET}/x", "host and port cannot be read"),
        (f"postgres://app:{SECRET}@db:99999/x", "port is not a number"),
        (f"postgres://app:a@{SECRET}/b@db", "two ways"),
        (f"postgres://app:{SECRET}@$(DB_HOST)/x", "not expanded"),
        (f"postgres://app:{SECRET}@db/x?sslmod=require", "`sslmod` cannot be honoured"),
        (f"postgres://db/x?sslmode={SECRET}", "value that is not known"),
        (f"postgres://app:{SECRET}@db/x?connect_timeout=soon", "number of seconds"),
        (f"postgres://app:{SECRET}\n@db/x", "line break"),
        (f"mysql://app:{SECRET}@db/x?trustCertificateKeyStoreUrl=a", "cannot be honoured"),
        (f"mysql://app:{SECRET}@db/x?tls=custom", "value that is not known"),
        (f"Host=db;Password={SECRET}", "neither a URL"),
        (f"host=db password='{SECRET}", "neither a URL"),
        (f"sqlite+pysqlcipher://:{SECRET}@/app.db", "plain file"),
        ("sqlite://", "in memory"),
        ("sqlite:///:memory:", "in memory"),
    ],
)
def test_a_bad_url_is_explained_and_not_quoted(url, why):
    with pytest.raises(BadAddress, match=why) as error:
        parse_address(url)
    assert SECRET not in str(error.value)


@settings(derandomize=True, max_examples=300, database=None)
@given(st.text("Zq7@#/?%:=&[],+ ", min_size=1), st.sampled_from(["", "?sslmode=require", "?application_name=a@b"]))
def test_no_part_of_an_unescaped_password_is_taken_for_the_name(password, query):
    url = f"postgresql://app:{password}@db:5432/shop{query}"
    address = parse_address(url)
    assert (repr(address), address.user) == ("db:5432/shop", "app")
    if "@" not in password:
        assert address.password == make_url(url).password


def test_every_spelling_of_the_password_is_hidden():
    password = "Zx81/it's @né\\w"
    address = parse_address(f"postgres://app:{quote(password, safe='')}@db/x?sslpassword=key-Yq72")
    escaped = quote(password, safe="")
    spellings = [password, escaped, escaped.replace("%2F", "%2f"), escaped.replace("%", "%%"), repr(password)[1:-1]]
    assert {address.hide(f"<{one}>") for one in [*spellings, "key-Yq72"]} == {"<***>"}
    assert parse_address("postgres://app:a@Yq72@db/x").hide("no host 'Yq72@db'") == "no host '***@db'"


def test_a_password_that_is_a_word_spares_longer_words():
    assert parse_address("postgres://u:app@db/x").hide("apply u:app@db") == "apply u:***@db"
