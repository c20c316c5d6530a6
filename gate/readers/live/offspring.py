"""The claims that a StatefulSet's controller would ask for, and the Job of a CronJob."""

from collections.abc import Iterator

from policies.apiserver.nested import as_mapping
from policies.model.submission import Object, Submission


def offspring_of(workload: Submission, sent: Object) -> Iterator[Submission]:
    """`sent` is the workload as the server took it. The `value` of each is what to send."""
    if not workload.pod:
        return
    spec, made = sent["spec"], workload._replace(pod=None)
    if workload.kind == "CronJob":
        name = workload.pod.value["metadata"]["ownerReferences"][0]["name"]
        yield _from_template(
            made._replace(kind="Job", name=name, template=("spec", "jobTemplate")), spec["jobTemplate"]
        )
    for index, claim in enumerate(spec.get("volumeClaimTemplates") or ()) if workload.kind == "StatefulSet" else ():
        name = f"{as_mapping(claim.get('metadata')).get('name')}-{workload.pod.name}"
        template = ("spec", "volumeClaimTemplates", index)
        one = made._replace(api_version="v1", kind="PersistentVolumeClaim", name=name, template=template)
        yield _from_template(one, claim, spec["selector"].get("matchLabels"))


def _from_template(one: Submission, template: Object, added_labels: Object | None = None) -> Submission:
    written = as_mapping(template.get("metadata"))
    labels = as_mapping(written.get("labels")) | as_mapping(added_labels)
    metadata = {"name": one.name, "labels": labels, "annotations": written.get("annotations")}
    body = {"apiVersion": one.api_version, "kind": one.kind, "metadata": metadata, "spec": template.get("spec")}
    return one._replace(value=body)
