from collections.abc import Iterator

from policies.model.pod_ports import PodPorts, Probe, Target, container_of, declares
from policies.model.repository import Model
from policies.model.serving import Listener, Serving
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._containers import joined
from policies.rules.wiring._ports import APPLICATION, IMAGE, all_pods, finding, places_of, probed


def check(model: Model) -> Iterator[Finding]:
    local = [one for one in model.servings if any(listener.loopback for listener in one.listeners)]
    in_pods = (found for pod in all_pods(model) for found in _of_pod(pod)) if local else ()
    alone = (found for one in local if not one.process.deployed for found in _of_image(model, one))
    return joined((*in_pods, *alone))


def _of_pod(pod: PodPorts) -> Iterator[Finding]:
    callers: list[Probe | Target] = [*(one for one in pod.probes if not one.is_local), *pod.targets]
    for serving in pod.servings:
        own = container_of(serving.process)
        for listener in (
            one for one in serving.listeners if one.loopback and (one.is_sure or not serving.has_other_listeners)
        ):
            # Whatever its port is, the pod's only listener is the one that they mean.
            is_only = len(pod.servings) == len(serving.listeners) == 1
            users = [
                one for one in callers if one.port and (one.port == listener.port or (is_only and not listener.port))
            ]
            is_fronted = any(not one.loopback for _, one in pod.listening_on(listener.port)) or any(
                declares(other, listener.port) for other in pod.containers if other.path != own.path
            )
            if users and not is_fronted:
                first = users[0]
                who = f"its {first.kind}" if isinstance(first, Probe) else first.service.subject
                effect = first.effect if isinstance(first, Probe) else "every request will be refused"
                is_sure = not (listener.is_host_presumed or serving.process.inferred or pod.has_injected_sidecar)
                yield finding(
                    f"{_bound(listener)} in {serving.process.subject}, and {who} connects to the pod's own address, "
                    f"so {effect}",
                    listener.rebind,
                    serving.process.subject,
                    (*([listener.loopback.at] if listener.loopback else ()), *places_of(users)),
                    "error" if is_sure else "warning",
                )


def _of_image(model: Model, serving: Serving) -> Iterator[Finding]:
    """Something that the gate does not see runs it, and may give it another command or put a proxy beside it."""
    dockerfile, listeners = serving.process.dockerfile, serving.listeners
    if not dockerfile or model.files.purpose(dockerfile.path) != "deployed":
        return
    exposed = {one.text.partition("/")[0]: one.at for one in dockerfile.final.exposed}
    known = {id(one.process) for one in model.servings}
    is_unlinked = any(one.deployed and not one.dockerfile and id(one) not in known for one in model.processes)
    for listener in (one for one in listeners if one.is_sure):
        at = exposed.get(str(listener.port)) or (None if listener.port else next(iter(exposed.values()), None))
        rivals = [one for one in listeners if not one.loopback and (not at or one.port in (None, listener.port))]
        is_behind_another = not at and (exposed or serving.has_other_listeners)
        if listener.loopback and not rivals and not is_behind_another:
            is_sure = at and not (listener.is_host_presumed or is_unlinked or serving.may_be_overridden)
            yield finding(
                f"{_bound(listener)}, so nothing outside the container will reach it, even through a published port",
                listener.rebind,
                serving.process.subject,
                (listener.loopback.at, *([at.labelled("meant to be reached")] if at else ()), serving.process.at),
                "error" if is_sure else "warning",
            )


def _bound(listener: Listener) -> str:
    return f"{listener.server or 'the application'} listens only on the loopback address"


RULE = Rule(
    id="wiring/loopback-bind",
    severity="error",
    summary="A server that listens on 127.0.0.1, where probes, Services and published ports do not reach it",
    explanation="uvicorn, gunicorn, Flask, Django's `runserver`, Fastify and Vite all do so unless they are told "
    "otherwise. A server behind a sidecar, or one that only `exec` probes call, is let be. For an image that no "
    "manifest runs, it is an error when the Dockerfile exposes that port and no Compose file changes how it starts.",
    example=Example(
        "Dockerfile",
        IMAGE % "",
        APPLICATION["Dockerfile"],
        {"main.py": APPLICATION["main.py"], "k8s/web.yaml": probed("path: /healthz, port: 8000")},
    ),
    check=check,
)
