"""No field of a valid object, once unknown or left out, may bring an error about another."""

import pytest

from benchmarks.admission.judges import gate_errors
from benchmarks.admission.variants import copied, own_seeds, paths_in, value_at
from policies.apiserver.submitting import submit
from policies.apiserver.validation import problems
from policies.apiserver.validation.offspring import offspring_problems
from policies.model.cluster import Cluster
from policies.model.kubernetes import Environment, KubeObject
from policies.model.node import Node
from policies.model.source import Location, Text
from policies.rule import Finding
from policies.rules.admission._problems import findings


class Nowhere:
    def written(self, path, key):
        return Text("", Location("a.yaml"))


def each_field():
    for seed in own_seeds():
        for path in (path for path in paths_in(seed) if path[0] not in ("apiVersion", "kind")):
            manifest = copied(seed)
            yield manifest, value_at(manifest, path[:-1]), path


def errors_of(manifest, is_fragment):
    one = KubeObject(Node(manifest, Nowhere()), manifest["apiVersion"], manifest["kind"], "name", "")
    destination = submit(Environment("test", (one,)), Cluster((34,)), ["a.yaml"] * is_fragment)
    [submission] = destination.submissions
    found = findings(destination, submission, [*problems(submission, (34,)), *offspring_problems(submission, (34,))])
    return [one.message for one in found if isinstance(one, Finding) and one.severity == "error"]


def test_any_value_may_be_unknown():
    errors = []
    for manifest, holder, path in each_field():
        holder[path[-1]] = "${VALUE}"
        errors += ((path, message) for message in errors_of(manifest, is_fragment=False))
    assert errors == []


def test_a_fragment_may_lack_any_field():
    errors = []
    for manifest, holder, path in each_field():
        del holder[path[-1]]
        errors += ((path, message) for message in errors_of(manifest, is_fragment=True))
    assert errors == []


@pytest.mark.parametrize("version", [">=1.29", "1.35", "1.37"])
def test_the_seeds_pass_on_versions_that_have_no_server_here(version):
    assert gate_errors(own_seeds(), version, "admission/invalid-value,wiring/pod-refused") == {}
