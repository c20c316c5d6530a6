"""Pipelines written as Python values, so that a case fits on a line or two."""

import yaml

from tests.support import findings

CHECKOUT = {"uses": "actions/checkout@v4"}
HELM = "helm upgrade web oci://registry.example.com/web"
SET_IMAGE = "kubectl set image deployment/web web=registry.example.com/web:"


def job(*steps, **settings):
    """A GitHub job. A step is a script or a mapping. In the name of a setting `_` stands for `-`."""
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {"runs-on": "ubuntu-latest", **keys(settings), "steps": listed}


def uses(action, **inputs):
    return {"uses": action, "with": keys(inputs)}


def keys(settings):
    return {name.strip("_").replace("_", "-"): value for name, value in settings.items()}


def github(top=None, name="deploy", **jobs):
    return {f".github/workflows/{name}.yml": as_yaml({"on": "push", **(top or {}), "jobs": jobs})}


def gitlab(**entries):
    return {".gitlab-ci.yml": as_yaml(entries)}


def as_yaml(value):
    return yaml.safe_dump(value, sort_keys=False, width=1000)


def verdict(rule, files):
    return " ".join(finding.severity for finding in findings(rule, files))
