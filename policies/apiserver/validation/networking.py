"""Ingresses and NetworkPolicies."""

from collections.abc import Iterator, Sequence

from policies.apiserver.nested import at
from policies.apiserver.validation.addresses import cidr, parsed
from policies.apiserver.validation.checks import (
    PORT,
    all_of,
    at_least_one,
    at_most_one,
    each,
    exactly_one,
    fields,
    goes_with,
    needed,
    needs,
    one_of,
    when,
)
from policies.apiserver.validation.formats import (
    ABSOLUTE,
    DNS_LABEL,
    DOMAIN_PATH,
    HOST,
    PATH_SEGMENT,
    PORT_NAME,
    PROTOCOL,
    SUBDOMAIN,
    port_or_name,
    shaped,
    up_to,
)
from policies.apiserver.validation.labels import SELECTOR
from policies.apiserver.validation.metadata import SERVICE_NAME
from policies.model.submission import Object, Problem
from policies.wording import shown

_CLASS = ("metadata", "annotations", "kubernetes.io/ingress.class")


def _rule_host(host: str) -> Sequence[Problem]:
    if host.replace(".", "").isdigit() and parsed(host):
        return [Problem((), f"must be a name, and is the address {shown(host)}", "Remove `host`, or use a DNS name.")]
    return list(HOST(host))


def _one_class(ingress: Object) -> Iterator[Problem]:
    old, new = at(ingress, *_CLASS), at(ingress, "spec", "ingressClassName")
    if old is not None and new is not None and old != new:
        message = f"is {shown(old)}, but `ingressClassName` is {shown(new)}"
        yield Problem(_CLASS, message, "Remove the annotation.", others=(("spec", "ingressClassName"),))


_REFERENCE = fields(apiGroup=SUBDOMAIN, kind=needed(PATH_SEGMENT), name=needed(PATH_SEGMENT))
_BACKEND = fields(
    exactly_one("service resource"),
    service=fields(
        name=needed(SERVICE_NAME),
        port=needed(fields(exactly_one("number name"), number=PORT, name=PORT_NAME), "`{number: 80}` or so"),
    ),
    resource=_REFERENCE,
)
_PLAIN_PATH = shaped(r"(?!.*(?://|%2[fF]|/\.\.?(?:/|\Z))).*", "a path with no `//`, `/./`, `/../` or `%2f`")
_PATH = fields(
    when("pathType", ("Exact", "Prefix"), fields(path=needed(_PLAIN_PATH, "a path such as `/`"))),
    path=ABSOLUTE,
    pathType=needed(one_of("Prefix Exact ImplementationSpecific")),
    backend=needed(_BACKEND),
)
_INGRESS = fields(
    at_least_one("rules defaultBackend"),
    ingressClassName=SUBDOMAIN,
    defaultBackend=_BACKEND,
    rules=each(fields(host=_rule_host, http=fields(paths=needed(each(_PATH))))),
    tls=each(fields(hosts=each(HOST), secretName=SUBDOMAIN)),
)
_PARAMETERS = fields(
    _REFERENCE,
    goes_with("namespace", "scope", "Namespace"),
    scope=one_of("Cluster Namespace"),
    namespace=DNS_LABEL,
)


def _port_range(port: Object) -> Iterator[Problem]:
    first, last = port.get("port"), port.get("endPort")
    if last is not None and isinstance(first, str):
        yield Problem(("endPort",), "may not follow a named port", "Give `port` as a number.", others=(("port",),))
    elif last is not None and first is not None and last < first:
        yield Problem(("endPort",), f"is {last}, which is below `port`, {first}", "Swap them.", others=(("port",),))


def _exceptions_lie_inside(block: Object) -> Iterator[Problem]:
    whole = parsed(block.get("cidr") or "", is_network=True)
    for index, text in enumerate(block.get("except") or ()):
        if not whole or not (part := parsed(text or "", is_network=True)):
            continue
        if part.ip not in whole.network or part.network.prefixlen <= whole.network.prefixlen:
            message = f"is {shown(text)}, which is not a smaller network inside {shown(block['cidr'])}"
            yield Problem(("except", index), message, "Remove it, or widen `cidr`.", others=(("cidr",),))


_PORTS = each(fields(_port_range, needs("endPort", "port"), protocol=PROTOCOL, port=port_or_name, endPort=PORT))
_PEERS = each(
    fields(
        at_least_one("podSelector namespaceSelector ipBlock"),
        at_most_one("ipBlock podSelector"),
        at_most_one("ipBlock namespaceSelector"),
        podSelector=SELECTOR,
        namespaceSelector=SELECTOR,
        ipBlock=fields(_exceptions_lie_inside, cidr=needed(cidr), **{"except": each(cidr)}),
    )
)
_POLICY = fields(
    podSelector=SELECTOR,
    policyTypes=each(one_of("Ingress Egress"), at_most=2),
    ingress=each(fields(ports=_PORTS, **{"from": _PEERS})),
    egress=each(fields(ports=_PORTS, to=_PEERS)),
)

KINDS = {
    "Ingress": fields(_one_class, spec=needed(_INGRESS)),
    "IngressClass": fields(
        spec=needed(fields(controller=needed(all_of(up_to(250), DOMAIN_PATH)), parameters=_PARAMETERS))
    ),
    "NetworkPolicy": fields(spec=_POLICY),
}
