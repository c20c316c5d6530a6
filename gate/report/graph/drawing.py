"""Draws the model's links: pipeline, image, workload, Service and route, with env sources and the database."""

from collections.abc import Iterable
from itertools import islice

from gate.report.graph.picture import Box, Kind, Picture
from policies.model.addresses import addresses, service_at
from policies.model.delivery import Moment
from policies.model.env_read import may_be_database_url
from policies.model.image import Dockerfile
from policies.model.image_name import ImageName
from policies.model.kubectl.applied import made_by_commands
from policies.model.kubectl.calls import cluster_calls
from policies.model.process import Process
from policies.model.references import references
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.submission import Submission
from policies.model.supplied import made_by
from policies.model.symbols import plain
from policies.model.topology import (
    Pods,
    Topology,
    env_references,
    grouped,
    may_share_namespace,
    selector_of,
    service_selector,
)
from policies.wording import some_of

DATABASE = "database"
_MOST_COVERED = 5


def draw(model: Model) -> Picture:
    drawing = _Drawing(model)
    for topology in model.topologies:
        drawing.add_environment(topology)
    for dockerfile in model.dockerfiles:
        if model.files.purpose(dockerfile.path) == "deployed":
            drawing.image(dockerfile)
    drawing.add_jobs()
    if model.histories:
        drawing.database()
    return drawing.picture


class _Drawing:
    def __init__(self, model: Model) -> None:
        self._model, self.picture = model, Picture()
        self._listeners = {id(one.process): one.listeners for one in model.servings}
        self._reads = grouped((id(start.process), read) for start in model.starts for read in start.reads)
        self._created = {(kind, name) for kind, name, _ in made_by_commands(cluster_calls(model))}
        self._makers = grouped(
            ((id(topology), made.kind, made.name), one)
            for topology in model.topologies
            for one in topology.destination.submissions
            for made in made_by(one.source)
        )

    def add_environment(self, topology: Topology) -> None:
        group, link = topology.destination.environment.name, self.picture.link
        for pods in topology.pods:
            self._add_workload(topology, pods)
        for service in topology.services:
            self._add_service(topology, service)
        for route in topology.routes:
            box = self._object(group, "route", route)
            for backend in topology.backends(route):
                service_box = self._named(topology, "service", "Service", backend.name.text, backend.namespace)
                link(service_box, box, backend.port.text, [backend.name, backend.port])
        self._add_details(topology)

    def _add_workload(self, topology: Topology, pods: Pods) -> None:
        group, link = topology.destination.environment.name, self.picture.link
        processes = topology.processes_of(pods.workload)
        ports = {one.port for process in processes for one in self._listeners.get(id(process), ()) if one.port}
        listening = f"listens on {some_of(map(str, sorted(ports)))}" if ports else ""
        workload = self._object(group, "workload", pods.workload, listening)
        for process in processes:
            self._add_process(process, workload)
        for kind, source in (one for each in pods.workload.source.containers() for one in env_references(each)):
            named = self._named(topology, "source", kind, source["name"].text, pods.namespace)
            link(named, workload, "env", [source])
        for address in addresses(topology, pods):
            if called := service_at(topology, address, pods):
                places = (address.written, address.port_written)
                written = (one.at if isinstance(one, Value) else one for one in places if one is not None)
                link(workload, self._object(group, "service", called), address.setting or "calls", written)

    def _add_service(self, topology: Topology, service: Submission) -> None:
        group, link = topology.destination.environment.name, self.picture.link
        box, spec = self._object(group, "service", service), service.source.node["spec"]
        ports_shown = some_of((f"{p['port'].text} to {(p['targetPort'] or p['port']).text}" for p in spec["ports"]), 3)
        picked = [self._object(group, "workload", pods.workload) for pods in topology.pods_of(service)]
        if not picked and (selector := service_selector(service)):
            labels = ", ".join(f"{key}={value}" for key, value in selector.items())
            picked = [self.picture.box((group, labels), "absent", "no pods here", labels, group=group)]
        for workload in picked:
            link(workload, box, ports_shown, [spec["selector"], spec["ports"]])

    def add_jobs(self) -> None:
        deliveries, link = self._model.deliveries, self.picture.link
        for verb, made in (("builds", deliveries.builds), ("pushes", deliveries.pushes)):
            for one in made:
                for image in (
                    [self.image(one.dockerfile)] if one.dockerfile else self._images(i.text for i in one.images)
                ):
                    link(self._job(one.when), image, verb, one.when.places)
        for migration in deliveries.migrations:
            link(self._job(migration.when), self.database(), "migrates", migration.when.places)
        workloads = (box for box in self.picture.boxes.values() if box.kind == "workload")
        drawn = grouped(((group, box.lines[0]), box) for box in workloads for group in ("", box.group))
        for rollout in deliveries.rollouts:
            job, group = self._job(rollout.when), rollout.environment.name if rollout.environment else ""
            for subject in rollout.subjects:
                boxes = drawn.get((group, subject), [])
                for workload in boxes:
                    link(job, workload, "deploys", rollout.when.places, is_guess=len(boxes) > 1)
        self._add_order()

    def image(self, dockerfile: Dockerfile) -> Box:
        name = some_of(dockerfile.images, 1)
        return self.picture.box(dockerfile.path, "image", name, dockerfile.path, places=[dockerfile.path])

    def database(self) -> Box:
        versions = self._model.spec.versions
        pins = (f"{name} {versions[name].text}" for name in ("postgres", "mysql", "mariadb") if name in versions)
        return self.picture.box(DATABASE, "database", DATABASE, *pins)

    def _add_details(self, topology: Topology) -> None:
        """Accounts, volumes, autoscalers, policies and the like, any of which a finding may be about."""
        group, link, known = topology.destination.environment.name, self.picture.link, len(self.picture.boxes)
        for one in topology.destination.submissions:
            box, spec = self._object(group, "other", one), one.source.node["spec"]
            for needed in (needed for needed in references(one) if needed.name.text):
                other = self._named(topology, "other", needed.kind, needed.name.text, needed.namespace or one.namespace)
                label = "volume" if "volumes" in needed.name.path else ""
                link(other, box, label, [needed.name, *needed.keys, *needed.sub_paths])
            if one.kind in ("PodDisruptionBudget", "NetworkPolicy"):
                selector = spec["selector"] or spec["podSelector"]
                for pods in topology.picked(selector_of(selector), one.namespace)[:_MOST_COVERED]:
                    link(self._object(group, "workload", pods.workload), box, "covered by", [spec])
        for box in islice(self.picture.boxes.values(), known, None):
            box.is_detail = True

    def _add_process(self, process: Process, workload: Box) -> None:
        assert process.deployed
        container, link = process.deployed.container, self.picture.link
        if process.dockerfile:
            places = (process.dockerfile.path, container["image"], container["command"], container["args"])
            link(self.image(process.dockerfile), workload, "", filter(None, places), process.inferred)
        else:
            for image in self._images([container["image"].text]):
                link(image, workload, "", [container["image"]])
        reads = self._reads.get(id(process), ())
        wanted = [read for read in reads if may_be_database_url(self._model.spec, read.name)]
        given = [name for name in process.env.values if may_be_database_url(self._model.spec, name)]
        for name in given or [read.name for read in wanted]:
            link(workload, self.database(), name, [read.at for read in wanted], is_guess=not (given and wanted))

    def _add_order(self) -> None:
        """From each drawn job to the nearest drawn ones that wait for it."""
        boxes = self.picture.boxes
        for pipeline in self._model.pipelines:
            jobs = {job.id: job for job in pipeline.jobs if (pipeline.path, job.id) in boxes}
            before = {name: jobs.keys() & {one.id for one in pipeline.before(job)} for name, job in jobs.items()}
            for name, earlier in before.items():
                for first in sorted(earlier.difference(*(before[one] for one in earlier))):
                    self.picture.link(boxes[pipeline.path, first], boxes[pipeline.path, name], "then")

    def _images(self, references: Iterable[str]) -> list[Box]:
        names = dict.fromkeys(ImageName.parse(plain(text)).repository for text in references if text)
        return [self.picture.box(("image", name), "image", name) for name in names]

    def _job(self, when: Moment) -> Box:
        job, path = when.job, when.pipeline.path
        places = (job.at, *(step.at for step in job.steps), *(command.at for command in job.commands))
        return self.picture.box((path, job.id), "job", job.id, group=path, places=places)

    def _object(self, group: str, kind: Kind, one: Submission, *more: str) -> Box:
        key = (group, one.namespace, one.subject)
        return self.picture.box(key, kind, one.subject, *more, group=group, places=[one.source.node])

    def _named(self, topology: Topology, shape: Kind, kind: str, name: str, namespace: str) -> Box:
        environment, subject = topology.destination.environment, f"{kind}/{name}"
        group, makers = environment.name, self._makers.get((id(topology), kind, name), ())
        maker = next((one for one in reversed(makers) if may_share_namespace(one.namespace, namespace)), None)
        if maker and maker.kind == kind:
            return self._object(group, shape, maker)
        if maker or (kind, name) in self._created:
            origin = f"from {maker.subject if maker else 'kubectl create'}"
            return self.picture.box((group, subject), shape, subject, origin, group=group)
        is_listed = subject in ((environment.spec and environment.spec.existing) or ())
        origin = "made elsewhere" if is_listed else f"not made in {namespace}" if makers else "not made here"
        return self.picture.box((group, subject), "absent", subject, origin, group=group)
