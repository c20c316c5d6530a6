"""Small Kubernetes objects for tests, as plain values."""

import yaml

ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def container(name="app", **fields):
    return {"name": name, "image": "registry.example.com/app:1", **fields}


def asking(requests=None, limits=None, name="app", **fields):
    resources = {side: amounts for side, amounts in (("requests", requests), ("limits", limits)) if amounts}
    return container(name, resources=resources, **fields)


def plain(kind, name, api_version="v1", *, namespace=None, labels=None, metadata=None, **fields):
    given = {key: value for key, value in (("namespace", namespace), ("labels", labels)) if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **given, **(metadata or {})}, **fields}


def pod(name="web", **spec):
    return plain("Pod", name, spec={"containers": [container()], **spec})


def workload(kind="Deployment", name="web", pod_spec=None, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container()], **(pod_spec or {})}}
    if kind in ("Job", "CronJob"):
        template["spec"]["restartPolicy"] = "Never"
        job = {"template": template}
        own = job if kind == "Job" else {"schedule": "0 3 * * *", "jobTemplate": {"spec": job}}
        return plain(kind, name, "batch/v1", spec={**own, **spec})
    api_version = "argoproj.io/v1alpha1" if kind == "Rollout" else "apps/v1"
    return plain(
        kind, name, api_version, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **spec}
    )


def claim(name="data", storage="1Gi", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}, **spec}
    return plain("PersistentVolumeClaim", name, spec=spec)


def namespace(name="shop", **pod_security):
    labels = {f"pod-security.kubernetes.io/{key.replace('_', '-')}": value for key, value in pod_security.items()}
    return plain("Namespace", name, metadata={"labels": labels})


def definition(kind, schema, scope="Namespaced", versions=("v1",)):
    """A CRD in example.com; `schema` is that of the whole object."""
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    served = [
        {"name": one, "served": True, "storage": one == "v1", "schema": {"openAPIV3Schema": schema}} for one in versions
    ]
    spec = {"group": "example.com", "scope": scope, "names": names, "versions": served}
    return plain("CustomResourceDefinition", f"{names['plural']}.example.com", "apiextensions.k8s.io/v1", spec=spec)


def as_yaml(*objects):
    return yaml.dump_all(objects, Dumper=_NoAliases, sort_keys=False)


def repository(*objects, kubernetes="1.34", policy=None, **environment):
    """One environment, `production`, that deploys these objects to the namespace `shop`."""
    spec = {"environments": {"production": {"namespace": "shop", "manifests": ["k8s"], **environment}}}
    spec |= {"versions": {"kubernetes": kubernetes}} if kubernetes else {}
    spec |= {"policy": policy} if policy else {}
    return {"gate.yaml": as_yaml(spec), "k8s/all.yaml": as_yaml(*objects)}


class _NoAliases(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True
