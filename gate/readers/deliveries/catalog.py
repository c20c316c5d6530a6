"""The repository's rendered objects, found by what a command names: a file, an overlay or a chart."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from gate.readers.manifests import objects_in
from gate.readers.reading import Reading
from gate.readers.yaml.dialects import KUBERNETES
from gate.readers.yaml.load import YamlError, load_documents
from policies.model.delivery import Moment, Shipped, Workload
from policies.model.image import Dockerfile
from policies.model.image_name import ImageName
from policies.model.kubernetes import Environment, KubeObject
from policies.model.node import Node
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.source import Text
from policies.model.topology import grouped


class Catalog:
    def __init__(self, reading: Reading, model: Model) -> None:
        self.model, self.text = model, reading.peek
        self._parsed: dict[Text, list[KubeObject] | None] = {}

    def environments(self, path: str, when: Moment, namespace: str) -> list[Environment]:
        """Those that are made from this file, overlay or chart; the likeliest first."""
        name = when.job.environment.text if when.job.environment else when.job.id
        found = self._by_source.get(path, [])
        return sorted(found, key=lambda one: (one.namespace != namespace, one.name != name, not one.is_deployed))

    def objects_of(self, text: Text) -> list[KubeObject] | None:
        """None if it is not YAML. Parsing it again costs less than asking the model's objects for their files."""
        if text not in self._parsed:
            documents = documents_of(text)
            self._parsed[text] = None if documents is None else [one for each in documents for one in objects_in(each)]
        return self._parsed[text]

    def named(self, kind: str, name: str) -> list[tuple[Environment, KubeObject]]:
        return self._by_name.get((kind, name), [])

    def processes_of(self, one: KubeObject) -> list[Process]:
        return self._processes.get((one.kind, one.node["metadata"]["name"].text or one.name), [])

    def dockerfile_at(self, path: str) -> Dockerfile | None:
        return next((one for one in self.model.dockerfiles if one.path == path), None)

    def dockerfile_of(self, image: str) -> Dockerfile | None:
        repository = ImageName.parse(image).repository
        return next((one for one in self.model.dockerfiles if repository in one.images), None)

    def images_of(self, workloads: Iterable[Workload]) -> Iterator[Shipped]:
        for workload in workloads:
            processes = self.processes_of(workload.source) if workload.source else []
            built = {one.deployed.container["name"].text: one.dockerfile for one in processes if one.deployed}
            for container in workload.source.containers() if workload.source else ():
                name = container["name"].text
                yield Shipped(workload, name, container["image"].text, container["image"], built.get(name))

    @cached_property
    def _by_source(self) -> dict[str, list[Environment]]:
        by_source: dict[str, list[Environment]] = {}
        for one in self.model.environments:
            if own := one.sources:
                charts = (chart.chart.text for chart in own.charts)
                for path in {*own.files, *own.overlays, *charts, *(text.at.path for text in own.heredocs)}:
                    by_source.setdefault(path, []).append(one)
        return by_source

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[tuple[Environment, KubeObject]]]:
        placed = ((environment, one) for environment in self.model.environments for one in environment.objects)
        return grouped(((one.kind, one.name), (environment, one)) for environment, one in placed if one.pod_spec)

    @cached_property
    def _processes(self) -> dict[tuple[str, str], list[Process]]:
        processes: dict[tuple[str, str], list[Process]] = {}
        for one in self.model.processes:
            if one.deployed:
                processes.setdefault((one.deployed.workload.kind, one.deployed.workload.name), []).append(one)
        return processes


def workloads_in(objects: Iterable[KubeObject], namespace: str) -> list[Workload]:
    return [Workload(one.kind, one.name, one.namespace or namespace, one) for one in objects if one.pod_spec]


def documents_of(text: Text | None) -> list[Node] | None:
    try:
        return list(load_documents(text, KUBERNETES)) if text else None
    except YamlError:
        return None
