"""A Helm chart's objects."""

import posixpath
import re
from collections.abc import Iterator

from gate.clients.renderers import helm_template
from gate.readers.manifests import read_rendered
from gate.readers.reading import Reading
from gate.render.origins import InTemplate
from gate.render.scratch import Rendering
from policies.model.kubectl.calls import minors_of
from policies.model.kubernetes import KubeObject
from policies.model.node import Node
from policies.model.source import UNKNOWN, Location, Text, Value
from policies.model.spec import HelmSpec


def helm_rendering(reading: Reading, chart: HelmSpec, namespace: str, kubernetes: Value | None) -> Rendering:
    folder = chart.chart.text
    options = [f"--values=./{values.text}" for values in chart.values]
    options += [f"{flag}={setting}" for flag, setting in chart.set]
    options += [f"--namespace={namespace}"] if namespace else []
    if minors := kubernetes and minors_of(kubernetes.text):
        options += [f"--kube-version=1.{minors[0]}.0"] if len(minors) == 1 else []
    needs = (*reading.index.under(folder), *(values.text for values in chart.values))
    about = reading.peek(posixpath.join(folder, "Chart.yaml"))
    has_dependencies = bool(about and re.search(r"(?m)^dependencies:", about.value))
    is_known = chart.complete and not any(UNKNOWN in setting for _, setting in chart.set)
    complete = is_known and (not has_dependencies or reading.index.is_folder(posixpath.join(folder, "charts")))
    release = chart.release or "release"
    return Rendering(folder, needs, lambda root: helm_template(root, folder, release, options), complete)


def helm_objects(reading: Reading, chart: HelmSpec, output: bytes) -> Iterator[KubeObject]:
    folder = chart.chart.text
    paths = (*(values.text for values in reversed(chart.values)), posixpath.join(folder, "values.yaml"))
    values = [text for path in paths if reading.index.is_file(path) and (text := reading.text(path))]
    pieces = re.split(r"(?m)^# Source: [^/\n]*/(.*)$", output.decode(errors="replace"))
    for source, rendered in zip(pieces[1::2], pieces[2::2], strict=True):
        path = posixpath.join(folder, source)
        template = reading.text(path) if reading.index.is_file(path) else None
        template = template or Text("", Location(posixpath.join(folder, "Chart.yaml")))
        for found in read_rendered(reading, rendered, template.at.path):
            yield found._replace(
                node=Node(found.node.value, InTemplate(found.node.value, template, values, not chart.complete))
            )
