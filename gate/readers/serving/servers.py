"""Servers that take their address from flags, variables and a file of settings."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from gate.readers.serving.addresses import listening, listening_at
from gate.readers.serving.launch import Launch
from policies.model.serving import Listener
from policies.model.source import UNKNOWN, Value

_LOCAL, _ANY = "127.0.0.1", "0.0.0.0"


class Server(NamedTuple):
    """A name that starts with a dash is a flag, and any other a variable. Flags win."""

    host: str
    port: str
    host_from: str = "--host"
    port_from: str = "--port"
    addresses_from: str = ""  # each gives a `host:port`
    unknown_with: str = ""  # with any of these, what is not given outright cannot be known
    tls_with: str = "--certfile"
    settings: tuple[str, ...] = ()  # files that may change the defaults


_UVICORN = Server(
    _LOCAL,
    "8000",
    "--host UVICORN_HOST",
    "--port UVICORN_PORT",
    unknown_with="--uds --fd UVICORN_UDS UVICORN_FD",
    tls_with="--ssl-certfile --ssl-keyfile UVICORN_SSL_CERTFILE",
)
_NEXT = Server(_ANY, "3000", "--hostname -H", "--port -p PORT", tls_with="--experimental-https")
_VITE = Server("localhost", "5173", unknown_with="-c --config", settings=("vite.config.js", "vite.config.ts"))
SERVERS = {
    "uvicorn": _UVICORN,
    "gunicorn": Server(_LOCAL, "8000", "", "", "--bind -b", "--paste --paster", "--certfile --keyfile"),
    "hypercorn": Server(_LOCAL, "8000", "", "", "--bind -b --insecure-bind", "-c --config"),
    "daphne": Server(_LOCAL, "8000", "--bind -b", "--port -p", "", "-e --endpoint -u --unix-socket --fd", "-e"),
    "granian": Server(
        _LOCAL,
        "8000",
        "--host GRANIAN_HOST",
        "--port GRANIAN_PORT",
        unknown_with="--uds --metrics GRANIAN_UDS GRANIAN_METRICS_ENABLED",
        tls_with="--ssl-certificate GRANIAN_SSL_CERTIFICATE",
    ),
    "waitress-serve": Server(_ANY, "8080", addresses_from="--listen", unknown_with="--unix-socket"),
    "uwsgi": Server(UNKNOWN, UNKNOWN, "", "", "--http --http-socket --http11-socket --socket -s --https --stats"),
    "fastapi run": Server(_ANY, "8000"),
    "fastapi dev": Server(_LOCAL, "8000"),
    "flask run": Server(
        _LOCAL, "5000", "--host -h FLASK_RUN_HOST", "--port -p FLASK_RUN_PORT", tls_with="--cert FLASK_RUN_CERT"
    ),
    "runserver": Server(_LOCAL, "8000", "", "", unknown_with="-6 --ipv6"),
    "http.server": Server(_ANY, "8000", "--bind -b", "", tls_with="--tls-cert"),
    "streamlit run": Server(
        _ANY,
        "8501",
        "--server.address STREAMLIT_SERVER_ADDRESS",
        "--server.port STREAMLIT_SERVER_PORT",
        tls_with="--server.sslCertFile",
        settings=("config.toml",),
    ),
    "next start": _NEXT,
    "next dev": _NEXT,
    "vite": _VITE,
    "vite preview": _VITE._replace(port="4173"),
    "ng serve": Server("localhost", "4200", tls_with="--ssl", settings=("angular.json",)),
}
_SWITCHES = ("--reload", "--preload", "--proxy-headers", "--factory", "--debug", "--master")


def server_of(launch: Launch) -> str | None:
    program, args = launch.program, launch.args
    if program in ("manage.py", "django-admin", "django"):
        return "runserver" if "runserver" in args[:1] else None
    if program == "vite" and {"build", "optimize"} & set(args):
        return None
    return next((name for name in (*(f"{program} {arg}" for arg in args), program) if name in SERVERS), None)


def listeners_of(name: str, launch: Launch) -> Iterator[Listener]:
    server = SERVERS[name]
    is_vague = _has_unknown_flags(launch) or bool(launch.given(server.unknown_with))
    has_settings = launch.has_settings(server.settings)
    is_plain = not (is_vague or has_settings or name == "uwsgi" or launch.given(server.tls_with))
    addresses = launch.given(server.addresses_from)
    if name == "gunicorn":
        addresses, has_tls = _of_gunicorn(launch, addresses)
        is_plain &= not has_tls
    elif name == "uwsgi":
        addresses += _of_uwsgi(launch)
    found = [listening_at(address, server.port) for address in addresses]
    if not found:
        found = list(_by_host_and_port(name, launch, is_vague or has_settings))
    for listener in found:
        yield listener._replace(server=name, rebind=_rebind(name, listener), is_plain_http=is_plain)
    if is_vague:
        yield Listener(None, launch.value(UNKNOWN), name)


def _by_host_and_port(name: str, launch: Launch, is_vague: bool) -> Iterator[Listener]:
    server = SERVERS[name]
    hosts, ports = launch.given(server.host_from), launch.given(server.port_from)
    if name in ("runserver", "http.server"):
        for word in launch.words:
            if operand := re.fullmatch(rf"(?:([^-].*):)?([\d{UNKNOWN}]+)", word.text):
                ports = [word._replace(text=operand[2])]
                hosts = [word._replace(text=operand[1] or UNKNOWN)] if operand[1] or not word.known else hosts
    host = hosts[-1] if hosts else launch.value(UNKNOWN if is_vague else server.host)
    listener = listening(host, ports[-1] if ports else launch.value(UNKNOWN if is_vague else server.port))

    def may_be_set(given: list[Value], names: str) -> bool:
        has_variable = name == "gunicorn" or any(map(str.isupper, names.split()))
        return not given and has_variable and launch.has_unseen_settings

    yield listener._replace(
        is_presumed=may_be_set(ports, server.port_from), is_host_presumed=may_be_set(hosts, server.host_from)
    )
    if name.startswith("fastapi") and not ports:  # newer versions read `PORT`
        yield from (listening(host, port)._replace(is_sure=False) for port in launch.given("PORT"))


def _has_unknown_flags(launch: Launch) -> bool:
    """A word that the shell fills in, and that is no flag's value, may be any flags."""
    return any(
        word.text.startswith(UNKNOWN)
        and not re.search(r":[A-Za-z_]|:\d+$", word.text)
        and (not before.startswith("-") or "=" in before or before in _SWITCHES or before.startswith("--no-"))
        for before, word in zip(("", *launch.args), launch.words, strict=False)
    )


def _of_gunicorn(launch: Launch, binds: list[Value]) -> tuple[list[Value], bool]:
    """Flags win over `GUNICORN_CMD_ARGS`, that over the file, and that over `PORT`. Also whether it may use TLS."""
    extra = next(iter(launch.given("GUNICORN_CMD_ARGS")), launch.value(""))
    inner = launch.with_words([extra._replace(text=word.strip("\"'")) for word in extra.text.split()])
    binds = binds or inner.given("--bind -b") or ([] if extra.known else [launch.value(UNKNOWN)])
    named = launch.given("--config -c") or inner.given("--config -c")
    path = launch.file(named[-1].text.removeprefix("file:") if named else "gunicorn.conf.py")
    if path is None and (named or launch.may_have("gunicorn.conf.py")):
        return binds or [launch.value(UNKNOWN)], True
    if path and not binds:
        binds = launch.setting(path, "bind")
    binds = binds or [port._replace(text=f"{_ANY}:{port.text}") for port in launch.given("PORT")]
    return binds, not extra.known or "certfile" in extra.text + (launch.text(path) if path else "")


def _of_uwsgi(launch: Launch) -> Iterator[Value]:
    keys = "|".join(flag.lstrip("-") for flag in SERVERS["uwsgi"].addresses_from.split())
    files = [*launch.given("--ini UWSGI_INI"), *(word for word in launch.words if word.text.endswith(".ini"))]
    others = [name for name in launch.env.values if re.fullmatch(r"UWSGI_\w*(?:HTTP|SOCKET|STATS)\w*", name)]
    if others or launch.given("--yaml -y --xml -x --json --emperor --ini-paste"):
        yield launch.value(UNKNOWN)
    for name in dict.fromkeys(file.text for file in files):
        text = launch.source(path) if (path := launch.file(name)) else None
        if not text or re.search(r"(?m)^(?:ini|include|if-|for\b|attach-daemon|shared-socket)", text.value):
            yield launch.value(UNKNOWN)
            continue
        for line in re.finditer(rf"(?m)^[ \t]*(?:{keys})[ \t]*=[ \t]*(\S+)", text.value):
            yield Value(launch.expanded(line[1]), text.locate(line.start(1), len(line[1])))


def _rebind(name: str, listener: Listener) -> str:
    server, address = SERVERS[name], f"{_ANY}:{listener.port or 'PORT'}"
    if listener.loopback and posixpath.splitext(listener.loopback.at.path)[1] in (".py", ".ini"):
        return f"Bind it to `{address}`."
    if server.host_from:
        return f"Start it with `{server.host_from.split()[0]} {_ANY}`."
    return f"Start it with `{' '.join((*server.addresses_from.split()[:1], address))}`."
