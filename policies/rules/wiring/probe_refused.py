import re
from collections.abc import Iterator

from policies.model.pod_ports import Probe
from policies.model.repository import Model
from policies.model.serving import Application, Listener
from policies.model.source import Location, Value
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._containers import joined
from policies.rules.wiring._ports import APPLICATION, finding, http_probes, probed

Refusal = tuple[str, str, list[Location]]  # what is wrong, the fix, and the places


def check(model: Model) -> Iterator[Finding]:
    found = []
    for pod, probe, serving, listener, application in http_probes(model):
        subject, wrong = pod.pods.workload.subject, _wrong_protocol(probe, listener)
        is_sure = wrong and not (serving.process.inferred or serving.has_other_listeners)
        if refusal := wrong or (_turned_away(probe, application) if application else None):
            message = f"{subject} is probed {refusal[0]}, so {probe.effect}"
            one = finding(message, refusal[1], subject, refusal[2], "error" if is_sure else "warning")
            found.append(((id(pod.pods), refusal[1]), one))
    merged = (
        alike[0]._replace(locations=tuple(at for one in alike for at in one.locations))
        for alike in grouped(found).values()
    )
    return joined(merged)


def _wrong_protocol(probe: Probe, listener: Listener) -> Refusal | None:
    if not listener.is_plain_http:
        return None
    server, at = listener.server or "the application", listener.at.labelled("plain HTTP")
    if probe.action["scheme"].text == "HTTPS":
        return f"over HTTPS, but {server} speaks plain HTTP", "Remove `scheme: HTTPS`.", [probe.action["scheme"].at, at]
    if probe.action.path[-1] == "grpc" and listener.server in ("uvicorn", "gunicorn", "flask run", "runserver"):
        return f"over gRPC, but {server} speaks HTTP/1", "Use `httpGet`.", [probe.action.key_at, at]
    return None


def _turned_away(probe: Probe, application: Application) -> Refusal | None:
    if probe.action.path[-1] != "httpGet":
        return None
    headers = {one["name"].text.lower(): one["value"].text for one in probe.action["httpHeaders"]}
    host, hosts, at = headers.get("host", "").partition(":")[0], application.hosts, probe.action.key_at
    is_known = re.fullmatch(r"[a-z\d.-]*", host)
    if hosts is not None and application.hosts_at and is_known and not any(_admits(one, host) for one in hosts):
        sent = f"`{host}`" if host else "the pod's address"
        return (
            f"with {sent} as `Host`, which its application answers with 400",
            "Add `httpHeaders: [{name: Host, value: ...}]` with a host it takes, or allow the pod's address.",
            [at, application.hosts_at.labelled("the hosts that it takes")],
        )
    # The kubelet follows a redirect to the same host, and takes one to another host for a success.
    if application.https_redirect and not headers:
        return (
            "over plain HTTP, which its application redirects to HTTPS on a port that has none",
            "Exempt the path from the redirect, or send the header that the proxy does (`X-Forwarded-Proto: https`).",
            [at, application.https_redirect.labelled("the redirect")],
        )
    return None


def _admits(allowed: Value, host: str) -> bool:
    """An empty `host` stands for the pod's address."""
    name = allowed.text.strip().lower().removeprefix("*")
    is_for_subdomains = name.startswith(".") and f".{host}".endswith(name)
    return allowed.text.strip() == "*" or bool(host and (name == host or is_for_subdomains))


RULE = Rule(
    id="wiring/probe-refused",
    severity="error",
    summary="A probe that reaches its server, and is turned away for its protocol or its host",
    explanation="An HTTPS or gRPC probe of a plain HTTP server is an error. The kubelet sends the pod's address as "
    "`Host`, over plain HTTP, so Django's `ALLOWED_HOSTS` and `SECURE_SSL_REDIRECT`, and Starlette's "
    "`TrustedHostMiddleware` and `HTTPSRedirectMiddleware`, each give a warning.",
    example=Example(
        "k8s/web.yaml",
        probed("path: /healthz, port: 8000, scheme: HTTPS"),
        probed("path: /healthz, port: 8000"),
        APPLICATION,
    ),
    check=check,
)
