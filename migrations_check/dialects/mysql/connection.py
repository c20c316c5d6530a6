"""From an address to PyMySQL's connection."""

import ssl
from collections.abc import Mapping
from typing import Any

import pymysql

from migrations_check.address import Address
from migrations_check.errors import CannotAsk

_CANNOT_CONNECT = 2003


def connect(address: Address, timeout: float) -> Any:
    """To the first of its hosts that answers."""
    options = address.options
    files = {name: options.get(name) for name in ("unix_socket", "read_default_file", "read_default_group")}
    keywords: dict[str, Any] = {"user": address.user or None, "database": address.database or None, **files}
    # The driver would send the password in Latin-1, and would wait for ever for a greeting.
    keywords |= {"password": address.password.encode(), "connect_timeout": timeout, "read_timeout": timeout}
    keywords |= _tls(options)
    hosts = list(address.hosts)
    while True:
        host, port = hosts.pop(0)
        try:
            connection: Any = pymysql.connect(
                host=host, port=port or 0, autocommit=True, program_name="gate", **keywords
            )
        except pymysql.OperationalError as error:
            if not hosts or error.args[0] != _CANNOT_CONNECT:
                raise
        else:
            connection._read_timeout = None
            return connection


def _tls(options: Mapping[str, str]) -> dict[str, Any]:
    mode = options.get("ssl_mode", "PREFERRED")
    if mode == "DISABLED" or (mode == "PREFERRED" and "ssl_cert" not in options):
        return {"ssl_disabled": mode == "DISABLED"}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == "VERIFY_IDENTITY"
    try:
        if not mode.startswith("VERIFY"):
            context.verify_mode = ssl.CERT_NONE
        elif "ssl_ca" in options or "ssl_capath" in options:
            context.load_verify_locations(options.get("ssl_ca"), options.get("ssl_capath"))
        else:
            context.load_default_certs()
        if "ssl_cert" in options:  # with no password at all, OpenSSL would ask for one on the terminal
            context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"), options.get("ssl_key_password", ""))
        if "ssl_cipher" in options:
            context.set_ciphers(options["ssl_cipher"])
    except OSError as error:
        raise CannotAsk(
            f"the URL's TLS files or ciphers cannot be used: {error.strerror or error}", "connection"
        ) from None
    if "1.3" in (versions := options.get("tls_version", "")) and "1.2" not in versions:
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    return {"ssl": context}
