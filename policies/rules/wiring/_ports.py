"""What the rules on ports and paths share."""

from collections.abc import Iterable, Iterator, Sequence

from policies.apiserver.unknowns import is_unknown
from policies.model.pod_ports import Certainty, PodPorts, Probe, Target, pod_ports
from policies.model.repository import Model, once_per_model
from policies.model.serving import Application, Listener, Serving
from policies.model.source import Location, one_per_line
from policies.rule import Finding, example_deployment
from policies.wording import some_of

IMAGE = 'FROM python:3.12\nRUN pip install fastapi uvicorn\nCOPY main.py .\nCMD ["uvicorn", "main:app"%s]\n'
APPLICATION = {
    "Dockerfile": IMAGE % ', "--host", "0.0.0.0"',
    "main.py": 'from fastapi import FastAPI\n\napp = FastAPI()\n\n@app.get("/healthz")\ndef health(): ...\n',
}
SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  selector: {app: web}\n  ports: [{%s}]\n"


def probed(action: str) -> str:
    return example_deployment(f"image: web:1, readinessProbe: {{httpGet: {{{action}}}}}")


@once_per_model
def all_pods(model: Model) -> Iterator[PodPorts]:
    servings = {id(one.process): one for one in model.servings}
    return (pod for topology in model.topologies for pod in pod_ports(topology, servings))


def finding(message: str, fix: str, subject: str, places: Iterable[Location], severity: Certainty) -> Finding:
    return Finding(message, fix, subject, one_per_line(places), severity)


def places_of(users: Sequence[Probe | Target]) -> Iterator[Location]:
    for user in users:
        if user.declared:
            yield user.declared.at.labelled(f"`{user.written.text}` stands for this port")
        yield user.written.at.labelled(user.kind if isinstance(user, Probe) else user.service.subject)


def offered(pod: PodPorts) -> tuple[str, list[Location]]:
    """What the pods do listen on, as the end of a sentence, and where that is said."""
    if known := [one for one in pod.listeners if one.port]:
        who = known[0].server if len({one.server for one in known}) == 1 and known[0].server else "the application"
        places = [one.at.labelled(f"listens on {one.port}") for one in known[:3]]
        return f"{who} listens on {some_of(str(one.port) for one in known)}", places
    if any(not serving.has_other_listeners for serving in pod.servings):
        workers = (one.process.script.commands[-1] for one in pod.servings if not one.has_other_listeners)
        return "the container starts no server", [next(workers).at.labelled("what it runs")]
    numbers = [one["containerPort"] for one in pod.declared]
    return f"the containers declare only {some_of(one.text for one in numbers)}", [numbers[0].at.labelled("declared")]


def dead_probes(pod: PodPorts) -> dict[int, Certainty]:
    """Many images answer probes on a port that nobody declares, so for an unknown process that alone says nothing."""
    found = {}
    for probe in pod.probes:
        own = (
            one
            for one in pod.servings
            if one.process.deployed and one.process.deployed.container.path == probe.container.path
        )
        is_known = any(not one.has_other_listeners or any(each.port for each in one.listeners) for one in own)
        alike = (one for one in pod.probes if one.container is probe.container and one.path == probe.path)
        has_twin = any(str(one.port) in pod.pods.ports for one in alike)
        if probe.port and (is_known or has_twin) and (certainty := pod.deadness(probe.port)):
            found[probe.port] = certainty
    return found


def http_probes(model: Model) -> Iterator[tuple[PodPorts, Probe, Serving, Listener, Application | None]]:
    """Each probe that surely reaches one known listener."""
    for pod in all_pods(model) if model.servings else ():
        for probe in pod.probes:
            reached = pod.listening_on(probe.port) if probe.port else []
            if len(reached) == 1 and not is_unknown(probe.path, pod.topology.destination.replaced, "path"):
                serving, listener = reached[0]
                if not listener.loopback or probe.is_local:
                    yield pod, probe, serving, listener, listener.application
