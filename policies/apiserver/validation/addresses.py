"""IP addresses and networks, as Go reads them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from policies.apiserver.validation.checks import since
from policies.model.submission import Problem
from policies.patterns import lazy_pattern
from policies.wording import shown

if TYPE_CHECKING:
    from ipaddress import IPv4Interface, IPv6Interface

_LEADING_ZEROS = lazy_pattern(r"(?<![^./:])0+(?=[0-9])")
_STRICT = since(36)


def parsed(text: str, is_network: bool = False) -> "IPv4Interface | IPv6Interface | None":
    from ipaddress import ip_interface

    _, slash, length = text.partition("/")
    if "%" in text or bool(slash) != is_network or (slash and not length.isdigit()):
        return None
    try:
        return ip_interface(_LEADING_ZEROS.sub("", text))
    except ValueError:
        return None


def ip(text: str) -> Sequence[Problem]:
    if not parsed(text):
        return [Problem((), f"must be an IP address, and is {shown(text)}", "Write one such as `10.1.2.3`.")]
    return _ambiguity(text)


def cidr(text: str) -> Sequence[Problem]:
    if not (found := parsed(text, is_network=True)):
        example = single.with_prefixlen if (single := parsed(text)) else "10.1.0.0/16"
        return [Problem((), f"must be a network with its length, and is {shown(text)}", f"Write it as `{example}`.")]
    if found.ip != found.network.network_address:
        message = f"is {shown(text)}, which has bits set beyond its length"
        return [Problem((), message, f"Write `{found.network}`.", minors=_STRICT)]
    return _ambiguity(text)


def reachable_ip(text: str) -> Sequence[Problem]:
    own = found.ip if (found := parsed(text)) else None
    if own and (own.is_unspecified or own.is_loopback or own.is_link_local or text.startswith(("224.0.0.", "ff02:"))):
        message = f"may not be an unspecified, loopback or link-local address, and is {shown(text)}"
        return [Problem((), message, "Use an address that other machines can reach.")]
    return ip(text)


def _ambiguity(text: str) -> Sequence[Problem]:
    if "." in text and (":" in text or _LEADING_ZEROS.search(text)):
        message = f"is {shown(text)}, which programs read in different ways"
        return [Problem((), message, "Write plain IPv4, with no leading zeros.", minors=_STRICT)]
    return ()
