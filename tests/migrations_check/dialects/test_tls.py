"""What a URL asks of TLS is done, or the connection is refused."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import create_engine
from sqlalchemy.exc import OperationalError

from migrations_check.address import parse_address
from tests.databases import PASSWORD, mysql_server, postgres_server
from tests.migrations_check.dialects.servers import failure_of, opened


def write_certificate(folder, name):
    """Its own authority, for 127.0.0.1 and not for localhost."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    (folder / f"{name}.key").chmod(0o600)
    return folder / f"{name}.pem", folder / f"{name}.key"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    (certificate, key), (other, _) = write_certificate(folder, "server"), write_certificate(folder, "other")
    settings = {"ssl": "on", "ssl_cert_file": certificate, "ssl_key_file": key, "unix_socket_directories": folder}
    flags = [f"--ssl-cert={certificate}", f"--ssl-key={key}"]
    with (
        postgres_server(tmp_path_factory.mktemp("pg"), settings) as postgresql,
        mysql_server(tmp_path_factory.mktemp("my"), "mariadb", flags) as mariadb,
    ):
        yield {"postgresql": postgresql, "mariadb": mariadb, "ours": certificate, "other": other, "folder": folder}


@pytest.mark.parametrize(
    ("kind", "host", "query", "connects"),
    [
        ("postgresql", "127.0.0.1", "ssl=verify-full&sslrootcert={ours}", True),
        ("postgresql", "localhost", "ssl=verify-full&sslrootcert={ours}", False),
        ("postgresql", "127.0.0.1", "sslmode=verify-ca&sslrootcert={other}", False),
        ("postgresql", "127.0.0.1", "sslaccept=strict", False),
        ("mariadb", "127.0.0.1", "ssl=true", True),
        ("mariadb", "127.0.0.1", "ssl-mode=VERIFY_IDENTITY&ssl-ca={ours}", True),
        ("mariadb", "localhost", "ssl-mode=VERIFY_IDENTITY&ssl-ca={ours}", False),
        ("mariadb", "localhost", "ssl_ca={ours}", True),
        ("mariadb", "127.0.0.1", "ssl_ca={other}", False),
        ("mariadb", "127.0.0.1", "tls=true", False),
    ],
)
def test_the_gate_and_sqlalchemy_verify_alike(servers, kind, host, query, connects):
    url = f"{servers[kind].url.replace('127.0.0.1', host)}?{query.format(**servers)}"
    engine = create_engine(parse_address(url).for_sqlalchemy())
    with opened(url) as database:
        if connects:
            asking = "SELECT 1, version FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
            assert (
                database.rows(asking if kind == "postgresql" else "SHOW STATUS LIKE 'Ssl_version'")[0][1][:3] == "TLS"
            )
            engine.connect().close()
        else:
            assert "certificate" in failure_of(database.rows, "SELECT 1")[1]
            with pytest.raises(OperationalError):
                engine.connect()
    engine.dispose()


def test_a_server_with_no_tls_is_refused(postgresql, mariadb):
    for url in (f"{postgresql.url}?ssl=true", f"{mariadb.url}?sslMode=REQUIRED"):
        assert "SSL" in failure_of(opened(url).rows, "SELECT 1")[1]
    assert "TLS files" in failure_of(opened(f"{mariadb.url}?ssl_ca=/no/such.pem").rows, "SELECT 1")[1]


def test_sockets_and_keywords(servers):
    postgresql, mariadb = servers["postgresql"], servers["mariadb"]
    mariadb.run("CREATE USER near@localhost IDENTIFIED BY 'pä@ß/#'")
    for url in (
        f"host={servers['folder']} port={postgresql.port} dbname=postgres user=admin password={PASSWORD}",
        f"postgresql://admin:{PASSWORD}@:{postgresql.port}/postgres?host={servers['folder']}",
        f"mysql://near:pä@ß/#@localhost/?socket={mariadb.folder}/data/socket",
    ):
        with opened(url) as database:
            assert database.rows("SELECT 1") == [(1,)]
