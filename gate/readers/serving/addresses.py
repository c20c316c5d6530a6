"""Hosts and ports, as servers take them."""

import re

from policies.model.serving import Listener
from policies.model.source import UNKNOWN, Value


def port_of(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\d{1,5}", text, re.ASCII) and 0 < int(text) < 65536 else None


def ports_in(text: str) -> set[int]:
    """Every number in a text that could be a port."""
    return {port for number in re.findall(r"(?<![\w.])\d{2,5}(?![\w.])", text) if (port := port_of(number))}


def listening(host: Value | None, port: Value) -> Listener:
    is_loopback = host and re.fullmatch(r"localhost|127(?:\.\d+){3}|\[?::1\]?", host.text)
    return Listener(port_of(port.text), port, loopback=host if is_loopback else None)


def listening_at(address: Value, usual_port: str = UNKNOWN) -> Listener:
    """For `host:port`, `:port` and `host`. The port of a Unix socket is unknown."""
    found = re.fullmatch(r"(\[.*\]|[^:/]*)(?::([^:]*))?", address.text.removeprefix("tcp://"))
    if not found or (found[2] is None and (not address.known or found[1].isdigit())):
        return Listener(None, address)
    port = usual_port if found[2] is None else found[2]
    return listening(address._replace(text=found[1]), address._replace(text=port))
