"""IP addresses and CIDR ranges, as Go's `netip` reads them."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from policies.apiserver.cel.library.table import Body, provide, succeeds
from policies.apiserver.cel.outcomes import Failure
from policies.apiserver.cel.values import cel_type


@cel_type("net.IP")
class Ip(NamedTuple):
    address: IPv4Address | IPv6Address


@cel_type("net.CIDR")
class Cidr(NamedTuple):
    ip: Ip
    bits: int

    @property
    def network(self) -> IPv4Network | IPv6Network:
        return ip_network(f"{self.ip.address}/{self.bits}", strict=False)


def _ip(text: str) -> Ip:
    try:
        address = ip_address(text)
    except ValueError:
        raise Failure("the string is no IP address") from None
    if isinstance(address, IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise Failure("an IP address with a zone, or an IPv4-mapped one, is not allowed")
    return Ip(address)


def _cidr(text: str) -> Cidr:
    address, _, bits = text.rpartition("/")
    ip = _ip(address)
    if bits not in map(str, range(ip.address.max_prefixlen + 1)):
        raise Failure("the string is no CIDR range")
    return Cidr(ip, int(bits))


def _contains_ip(cidr: Cidr, ip: Ip) -> bool:
    return ip.address in cidr.network


def _contains_cidr(cidr: Cidr, other: Cidr) -> bool:
    return cidr.bits <= other.bits and _contains_ip(cidr, other.ip)


def _is_link_local_multicast(ip: Ip) -> bool:
    packed = ip.address.packed
    return packed[:3] == b"\xe0\0\0" if len(packed) == 4 else packed[0] == 0xFF and packed[1] & 0xF == 2


def _is_global_unicast(ip: Ip) -> bool:
    address = ip.address
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and str(address) != "255.255.255.255"


_SIGNATURES: dict[str, Body] = {
    "ip(string) -> net.IP": _ip,
    "isIP(string) -> bool": succeeds(_ip),
    "ip.isCanonical(string) -> bool": lambda text: str(_ip(text).address) == text,
    "string(net.IP) -> string": lambda ip: str(ip.address),
    ".family(net.IP) -> int": lambda ip: ip.address.version,
    ".isUnspecified(net.IP) -> bool": lambda ip: ip.address.is_unspecified,
    ".isLoopback(net.IP) -> bool": lambda ip: ip.address.is_loopback,
    ".isLinkLocalUnicast(net.IP) -> bool": lambda ip: ip.address.is_link_local,
    ".isLinkLocalMulticast(net.IP) -> bool": _is_link_local_multicast,
    ".isGlobalUnicast(net.IP) -> bool": _is_global_unicast,
    "cidr(string) -> net.CIDR": _cidr,
    "isCIDR(string) -> bool": succeeds(_cidr),
    "string(net.CIDR) -> string": lambda cidr: f"{cidr.ip.address}/{cidr.bits}",
    ".containsIP(net.CIDR, net.IP) -> bool": _contains_ip,
    ".containsIP(net.CIDR, string) -> bool": lambda cidr, text: _contains_ip(cidr, _ip(text)),
    ".containsCIDR(net.CIDR, net.CIDR) -> bool": _contains_cidr,
    ".containsCIDR(net.CIDR, string) -> bool": lambda cidr, text: _contains_cidr(cidr, _cidr(text)),
    ".ip(net.CIDR) -> net.IP": lambda cidr: cidr.ip,
    ".prefixLength(net.CIDR) -> int": lambda cidr: cidr.bits,
    ".masked(net.CIDR) -> net.CIDR": lambda cidr: Cidr(Ip(cidr.network.network_address), cidr.bits),
}
provide(_SIGNATURES, since=31)
