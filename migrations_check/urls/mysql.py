"""The options of a MySQL URL, named as the `mysql` program names them. Every driver spells TLS in its own way."""

from collections.abc import Mapping

from migrations_check.errors import BadAddress
from migrations_check.urls.options import SWITCH, chosen, plain, refuse_if_about_tls, switched
from migrations_check.urls.parts import Parts

_OWN = """
charset connect_timeout read_default_file read_default_group ssl_ca ssl_capath ssl_cert ssl_cipher ssl_key
ssl_key_password tls_version unix_socket"""
_KEYWORDS = {plain(name): name for name in _OWN.split()}
_KEYWORDS |= dict.fromkeys(("socket", "socketpath", "localsocket"), "unix_socket")
_KEYWORDS |= dict.fromkeys(("sslrootcert", "serversslcert"), "ssl_ca")
_KEYWORDS |= dict.fromkeys(("tlsversions", "enabledtlsprotocols"), "tls_version")
_MODES = _OFF, _PREFERRED, _REQUIRED, _CA, _IDENTITY = (
    "DISABLED",
    "PREFERRED",
    "REQUIRED",
    "VERIFY_CA",
    "VERIFY_IDENTITY",
)
_BY_NAME = {plain(mode): mode for mode in _MODES}
_BY_NAME |= {"disable": _OFF, "none": _OFF, "prefer": _PREFERRED, "require": _REQUIRED, "trust": _REQUIRED}
_BY_NAME |= {"verifyfull": _IDENTITY}
_NODE = {'{"rejectunauthorized":true}': _IDENTITY, '{"rejectunauthorized":false}': _REQUIRED}
_DEMANDS = {
    "sslmode": _BY_NAME,
    "ssl": _BY_NAME | _NODE | switched(_REQUIRED, _OFF),
    "tls": switched(_IDENTITY, _OFF) | {"skipverify": _REQUIRED, "preferred": _PREFERRED},  # Go
    "usessl": switched(_REQUIRED, _OFF),
    "requiressl": switched(_REQUIRED),
    "ssldisabled": switched(_OFF),
    "sslaccept": {"strict": _IDENTITY, "acceptinvalidcerts": _REQUIRED},  # Prisma
    "verifyservercertificate": switched(_CA),
    "sslverifycert": switched(_CA),
    "sslverifyidentity": switched(_IDENTITY),
    "sslverifyservercert": switched(_IDENTITY),
    "sslcheckhostname": switched(_IDENTITY, _REQUIRED),
}
_LIKE_PYMYSQL = ("pymysql", "aiomysql", "asyncmy")


def options_of(parts: Parts) -> dict[str, str]:
    options, demands = {}, {}
    for written, value in parts.query:
        name = plain(written)
        if not value:
            continue
        if name in _DEMANDS:
            demands[name] = chosen(written, value.replace(" ", ""), _DEMANDS[name])
        elif written == "sslcert" and not any(plain(other) == "sslkey" for other, _ in parts.query):
            options["ssl_ca"] = value  # Prisma's name for the authority
        elif name in _KEYWORDS:
            options[_KEYWORDS[name]] = value
        else:
            refuse_if_about_tls(written, "`ssl_mode`, `ssl_ca`, `ssl_cert` and `ssl_key`")
    modes = list(demands.values())
    if "sslmode" not in demands and _OFF not in modes:
        modes.append(_implied(parts, options))
    if mode := max(filter(None, modes), key=_MODES.index, default=""):
        options["ssl_mode"] = mode
    return options


def _implied(parts: Parts, options: Mapping[str, str]) -> str:
    """To name a file asks for TLS, and to name an authority asks that it be used."""
    if "ssl_ca" not in options and "ssl_capath" not in options:
        return _REQUIRED if any(name.startswith(("ssl_", "tls_")) for name in options) else ""
    switches = (value for name, value in parts.query if plain(name) in ("sslcheckhostname", "sslverifyidentity"))
    checks_name = parts.scheme.endswith(_LIKE_PYMYSQL) and all(SWITCH.get(value.lower()) for value in switches)
    return _IDENTITY if checks_name else _CA


def for_driver(options: Mapping[str, str], driver: str) -> dict[str, str]:
    """As the query of a SQLAlchemy URL."""
    query = dict(options)
    mode = query.pop("ssl_mode", _PREFERRED)
    if mode in (_OFF, _PREFERRED):
        return {name: value for name, value in query.items() if not name.startswith(("ssl_", "tls_"))}
    if driver not in ("pymysql", "mysqldb") or "tls_version" in query or "ssl_key_password" in query:
        raise BadAddress(f"a URL for {driver} cannot say what this one asks of TLS")
    if driver == "mysqldb":
        return query | {"ssl_mode": mode}
    if mode != _REQUIRED and "ssl_ca" not in query and "ssl_capath" not in query:
        import ssl

        paths = ssl.get_default_verify_paths()  # with no authority named, PyMySQL would verify nothing
        query |= {"ssl_ca": paths.cafile} if paths.cafile else {"ssl_capath": paths.openssl_capath}
    return query | {"ssl_check_hostname": str(mode == _IDENTITY).lower()}
