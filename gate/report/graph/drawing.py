"""Draws the model's links: pipeline, image, workload, Service and route, with env sources and the database."""

from collections.abc import Iterable

from gate.report.graph.picture import Box, Kind, Picture
from policies.model.addresses import addresses, service_at
from policies.model.delivery import Moment
from policies.model.env_read import EnvRead, may_be_database_url
from policies.model.image import Dockerfile
from policies.model.image_name import ImageName
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.submission import Submission
from policies.model.symbols import plain
from policies.model.topology import Topology, service_selector
from policies.wording import some_of

DATABASE = "database"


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
        self._reads: dict[int, list[EnvRead]] = {}
        for start in model.starts:
            self._reads.setdefault(id(start.process), []).extend(start.reads)

    def add_environment(self, topology: Topology) -> None:
        group, link = topology.destination.environment.name, self.picture.link
        for pods in topology.pods:
            processes = topology.processes_of(pods.workload)
            ports = {one.port for process in processes for one in self._listeners.get(id(process), ()) if one.port}
            listening = f"listens on {some_of(map(str, sorted(ports)))}" if ports else ""
            workload = self._object(group, "workload", pods.workload, listening)
            for process in processes:
                self._add_process(process, workload)
            for source in topology.env_sources(pods.workload):
                box = self._named(group, "source", source.source, f"{source.kind}/{source.name.text}")
                link(box, workload, "env", [source.name, *filter(None, [source.key])])
            for address in addresses(topology, pods):
                if called := service_at(topology, address, pods):
                    places = (address.written, address.port_written)
                    written = (one.at if isinstance(one, Value) else one for one in places if one is not None)
                    link(workload, self._object(group, "service", called), address.setting or "calls", written)
        for service in topology.services:
            box, spec = self._object(group, "service", service), service.source.node["spec"]
            ports_shown = some_of(
                (f"{p['port'].text} to {(p['targetPort'] or p['port']).text}" for p in spec["ports"]), 3
            )
            picked = [self._object(group, "workload", pods.workload) for pods in topology.pods_of(service)]
            if not picked and (selector := service_selector(service)):
                labels = ", ".join(f"{key}={value}" for key, value in selector.items())
                picked = [self.picture.box((group, labels), "absent", "no pods here", labels, group=group)]
            for workload in picked:
                link(workload, box, ports_shown, [spec["selector"], spec["ports"]])
        for route in topology.routes:
            box = self._object(group, "route", route)
            for backend in topology.backends(route):
                service_box = self._named(group, "service", backend.service, f"Service/{backend.name.text}")
                link(service_box, box, backend.port.text, [backend.name, backend.port])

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
        drawn: dict[tuple[str, str], list[Box]] = {}
        for box in self.picture.boxes.values():
            for group in ("", box.group) if box.kind == "workload" else ():
                drawn.setdefault((group, box.lines[0]), []).append(box)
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

    def _named(self, group: str, kind: Kind, one: Submission | None, subject: str) -> Box:
        if one:
            return self._object(group, kind, one)
        return self.picture.box((group, subject), "absent", subject, "not made here", group=group)
