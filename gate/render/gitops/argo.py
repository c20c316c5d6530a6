"""An Argo CD Application."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from gate.render.gitops.deliveries import Delivery, Surroundings, Unread, known, known_path
from gate.render.names import kustomization_in, seen_from
from gate.render.places import Assembled, At, embedded, switched_on
from policies.model.files import MANIFEST_SUFFIXES
from policies.model.kubernetes import Amendment, KubeObject, Sources
from policies.model.node import Node, Path
from policies.model.source import UNKNOWN, Value
from policies.model.spec import HelmSpec, HelmSwitch

_OWN_CLUSTER = ("", "in-cluster", "https://kubernetes.default.svc", "https://kubernetes.default.svc.cluster.local")
_KUSTOMIZE_FIELDS = ("namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components")


def from_application(found: KubeObject, around: Surroundings) -> Delivery:
    return _Application(found, around).delivery()


class _Application:
    def __init__(self, found: KubeObject, around: Surroundings) -> None:
        self._found, self._around, self._spec = found, around, found.node["spec"]
        self._namespace = known(self._spec["destination"]["namespace"].text)
        drawn = self._spec["source"] or self._spec["sourceHydrator"]["drySource"]
        self._sources = list(self._spec["sources"]) or ([drawn] if drawn else [])
        self._unread: list[Unread] = []
        self._hidden: list[str] = []

    def delivery(self) -> Delivery:
        destination = self._spec["destination"]
        cluster = (destination["name"].text or destination["server"].text).removesuffix("/").removesuffix(":443")
        sources = Sources(self._found.name, self._namespace, context="" if cluster in _OWN_CLUSTER else cluster)
        for source in (one for one in self._sources if one["path"] or one["chart"] or not one["ref"]):
            try:
                sources = self._with(sources, source)
            except Unread as unread:
                self._unread.append(unread)
        return Delivery(self._found, sources, tuple(self._unread), tuple(self._own_namespace()), tuple(self._hidden))

    def _with(self, sources: Sources, source: Node) -> Sources:
        url, index = source["repoURL"].text, self._around.files
        if source["chart"].text or url.startswith("oci://"):
            return sources._replace(charts=(*sources.charts, self._served_chart(source)))
        folder = self._around.path_in(url, source["path"], source["targetRevision"].text)
        is_overlay = kustomization_in(index, folder)
        is_chart = index.is_file(posixpath.join(folder, "Chart.yaml"))
        if "plugin" in source:
            self._hidden += () if is_overlay or is_chart else index.under(folder)
            raise Unread("a config management plugin renders it, and the gate runs none")
        if is_chart and not source["directory"] and not (is_overlay and not source["helm"]):
            return sources._replace(charts=(*sources.charts, self._chart(source, folder)))
        if is_overlay and not source["directory"]:
            amendments = (Amendment(folder, fields),) if (fields := _kustomization(source["kustomize"])).value else ()
            return sources._replace(overlays=(*sources.overlays, folder), amendments=sources.amendments + amendments)
        return sources._replace(files=(*sources.files, *self._directory(source["directory"], folder)))

    def _directory(self, options: Node, folder: str) -> Iterator[str]:
        include, exclude = options["include"].text, options["exclude"].text
        for path in self._around.files.under(folder):
            inner = seen_from(folder, path)
            is_left_out = (include and not _matches(include, inner)) or (exclude and _matches(exclude, inner))
            if is_left_out or ("/" in inner and not options["recurse"].value):
                continue
            if path.endswith(".jsonnet"):
                self._unread.append(Unread(f"`{path}` is Jsonnet, which the gate does not run"))
            elif path.endswith(MANIFEST_SUFFIXES) and (text := self._around.text(path)):
                if "+argocd:skip-file-rendering" in text.value:
                    self._hidden.append(path)
                elif "apiVersion" in text.value and "kind" in text.value:
                    yield path

    def _served_chart(self, source: Node) -> HelmSpec:
        url, name = source["repoURL"].text, source["chart"].text
        url, name = (url, name) if name else url.rsplit("/", 1)
        chart = self._chart(source, None)
        at = (source["chart"] or source["repoURL"]).at
        repository = url if "://" in url else f"oci://{url}"
        return chart._replace(chart=Value(name, at), repository=repository, version=source["targetRevision"].text)

    def _chart(self, source: Node, folder: str | None) -> HelmSpec:
        helm, index = source["helm"], self._around.files
        files, own, complete = self._value_files(source, folder)
        overrides = (".argocd-source.yaml", f".argocd-source-{self._found.name}.yaml") if folder is not None else ()
        complete &= not any(index.is_file(posixpath.join(folder or "", name)) for name in overrides)
        inline = [helm["valuesObject"]] if helm["valuesObject"] else embedded(helm["values"])[:1]
        complete &= bool(inline or not re.search(r"(?m)^\s*[^#\s]", helm["values"].text))
        complete &= all(isinstance(node.value, dict) and UNKNOWN not in node.value for node in inline)
        flags: dict[HelmSwitch, object] = {
            "template-only": True,
            "skip-crds": helm["skipCrds"].value,
            "skip-schema": helm["skipSchemaValidation"].value,
        }
        return HelmSpec(
            Value(folder or "", source["path"].at),
            helm["releaseName"].text or self._found.name,
            tuple(files),
            tuple(self._parameters(helm)),
            complete,
            tuple(node for node in inline if isinstance(node.value, dict)),
            own_values=tuple(own),
            namespace=known(helm["namespace"].text),
            switches=switched_on(flags),
            set_at=tuple(one["value"].at for one in (*helm["parameters"], *helm["fileParameters"])),
        )

    def _value_files(self, source: Node, folder: str | None) -> tuple[list[Value], list[str], bool]:
        """Those of this repository, those within a served chart, and whether that is all of them."""
        files, own, complete = [], [], True
        may_lack = source["helm"]["ignoreMissingValueFiles"].value is True
        for named in source["helm"]["valueFiles"]:
            try:
                if folder is None and re.fullmatch(r"[\w.][\w./-]*", named.text):
                    own += [] if may_lack else [posixpath.normpath(named.text)]
                    complete &= not may_lack
                else:
                    files += [Value(path, named.at) for path in self._values_paths(named, source, folder or "")]
            except Unread as unread:
                if unread.is_broken and not may_lack:
                    raise
                self._unread += [] if unread.is_broken else [Unread(f"it is rendered without some values: {unread}")]
                complete &= unread.is_broken
        return files, own, complete

    def _values_paths(self, named: Node, source: Node, folder: str) -> list[str]:
        text = self._filled(named.text) if not re.match(r"\$[\w-]+/", named.text) else named.text
        if re.match(r"[\w+-]+://", text):
            raise Unread("a values file is given by URL")
        if reference := re.fullmatch(r"\$([\w-]+)(/.*)", text):
            source = next((one for one in self._sources if one["ref"].text == reference[1]), source["ref"])
            if not isinstance(source.value, dict):
                raise Unread(f"no source has `ref: {reference[1]}`", is_broken=True)
            text = self._filled(reference[2])
        if "*" in text:
            pattern = known_path(text, folder)
            return [
                path
                for path in self._around.files.paths
                if fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))
            ]
        given = Node(text, named.document, named.path)
        return [self._around.path_in(source["repoURL"].text, given, source["targetRevision"].text, folder)]

    def _parameters(self, helm: Node) -> Iterator[tuple[str, str]]:
        for one in helm["parameters"]:
            value = self._filled(one["value"].text)
            value = value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)
            yield "--set-string" if one["forceString"].value else "--set", f"{one['name'].text}={value}"
        yield from (("--set", f"{one['name'].text}={UNKNOWN}") for one in helm["fileParameters"])

    def _filled(self, text: str) -> str:
        """With the variables of Argo CD's build environment."""
        values = {"NAME": self._found.name, "NAMESPACE": self._namespace}
        return re.sub(r"\$\{?(?:ARGOCD_(?:APP_)?|KUBE_)(\w+)\}?", lambda found: values.get(found[1]) or UNKNOWN, text)

    def _own_namespace(self) -> Iterator[KubeObject]:
        policy = self._spec["syncPolicy"]
        metadata = policy["managedNamespaceMetadata"]
        is_created = any(option.text == "CreateNamespace=true" for option in policy["syncOptions"])
        if is_created and self._namespace and isinstance(metadata.value, dict):
            value = {"apiVersion": "v1", "kind": "Namespace", "metadata": {**metadata.value, "name": self._namespace}}
            name = self._spec["destination"]["namespace"]
            document = Assembled(
                (((), Node(None, At(metadata))), (("metadata",), metadata), (("metadata", "name"), name))
            )
            yield KubeObject(Node(value, document), "v1", "Namespace", self._namespace, "")


def _kustomization(options: Node) -> Node:
    """What Argo CD's `kustomize edit` commands would write."""
    value: dict[str, Any] = {key: options[key].value for key in _KUSTOMIZE_FIELDS if options[key].value}
    parts: list[tuple[Path, Node]] = [((), options)]
    if options["commonLabels"].value:
        has_selectors = not options["labelWithoutSelector"].value
        has_templates = has_selectors or options["labelIncludeTemplates"].value is True
        pairs = options["commonLabels"]
        value["labels"] = [{"pairs": pairs.value, "includeSelectors": has_selectors, "includeTemplates": has_templates}]
        parts.append((("labels", 0, "pairs"), pairs))
    if options["images"].value:
        value["images"] = [_image(image.text) for image in options["images"]]
    if counts := [one for one in options["replicas"] if one["count"].text.isdigit()]:
        value["replicas"] = [{"name": one["name"].text, "count": int(one["count"].text)} for one in counts]
    return Node(value, Assembled(tuple(parts)))


def _image(text: str) -> dict[str, str]:
    """From `old=new:tag`, `name:tag` or `name@digest`."""
    old, _, new = re.sub(r"\$\{?ARGOCD_\w+\}?", UNKNOWN, text).rpartition("=")
    rest, _, digest = new.partition("@")
    name, tag = [*re.split(r":(?=[^/]*$)", rest, maxsplit=1), ""][:2]
    fields = {"name": old or name, "newName": name if old else "", "newTag": tag, "digest": digest}
    return {key: value for key, value in fields.items() if value and value != "*"}


def _matches(pattern: str, path: str) -> bool:
    """`*` crosses folders, and `{a,b}` is either."""
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        start, end = pattern[: choice.start()], pattern[choice.end() :]
        return any(_matches(start + one + end, path) for one in choice[1].split(","))
    return fnmatchcase(path, pattern)
