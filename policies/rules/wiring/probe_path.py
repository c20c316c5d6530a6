import posixpath
from collections.abc import Iterator

from assertions.names import nearest
from policies.model.pod_ports import Probe
from policies.model.repository import Model
from policies.model.serving import Application, Route
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._containers import joined
from policies.rules.wiring._ports import APPLICATION, finding, http_probes, probed
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    lost = grouped(
        ((id(pod.pods), probe.port, path), (pod.pods.workload.subject, probe, application, path))
        for pod, probe, _, _, application in http_probes(model)
        if application and (path := probe.path.partition("?")[0]) and _is_lost(application, path)
    )
    return joined(_finding(*alike[0], [one[1] for one in alike]) for alike in lost.values())


def _is_lost(application: Application, path: str) -> bool:
    if application.has_other_routes or "%" in path or any(r.takes_get and r.matches(path) for r in application.routes):
        return False
    return not application.mentions(path)


def _finding(subject: str, probe: Probe, application: Application, path: str, alike: list[Probe]) -> Finding:
    other_method = next((one for one in application.routes if one.matches(path)), None)
    plain = {one.path: one for one in application.routes if one.takes_get and not set(one.path) & set("*{<:")}
    near = other_method or _meant(path, plain)
    if len(routes := application.routes) == 1 and routes[0].path.endswith("/*"):  # all lie below one prefix
        near = near or routes[0]._replace(path=routes[0].path.removesuffix("/*") + path)
    fix = f"Add that route, or probe one that it has: {some_of(plain, 6)}." if plain else "Add that route."
    lack = "answer for GET" if other_method else "route"
    return finding(
        f"{subject} is probed at `{path}`, which its application does not {lack}, so {probe.effect}",
        "Let the route take GET." if other_method else f"Did you mean `{near.path}`?" if near else fix,
        subject,
        (
            *((one.written if one.is_local else one.action["path"]).at for one in alike),
            near.at.labelled("a route that it has") if near else application.at.labelled("the application"),
        ),
        "warning",
    )


def _meant(path: str, routes: dict[str, Route]) -> Route | None:
    name = posixpath.basename(path.rstrip("/"))
    same_end = (one for one in routes if name and posixpath.basename(one.rstrip("/")) == name)
    for_probes = (one for one in routes if any(word in one for word in ("health", "ready", "live", "ping")))
    return routes.get(next(same_end, None) or nearest(path, routes) or next(for_probes, ""))


RULE = Rule(
    id="wiring/probe-path",
    severity="warning",
    summary="A probe of a path that the application does not route",
    explanation="Routes are followed through routers, blueprints, mounts and includes, with each framework's way with "
    "a trailing slash. Nothing is said when a catch-all, a plugin that the gate does not know, or middleware that "
    "names the path may answer it.",
    example=Example(
        "k8s/web.yaml", probed("path: /health, port: 8000"), probed("path: /healthz, port: 8000"), APPLICATION
    ),
    check=check,
)
