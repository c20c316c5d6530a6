"""What depends on an expression's place in a policy. The rest is in tests/policies/apiserver/cel/expressions.txt."""

import pytest

from tests import admission
from tests.admission import GROUP, policy, rule
from tests.objects import definition, plain, pod, repository
from tests.support import checked

RULE = "admission/invalid-expression"
ALLOWED = "authorizer.path('/healthz').check('get').allowed()"


def having(*validations, **spec):
    for key, name in (("variables", "name"), ("matchConditions", "name")):
        spec[key] = [{name: one, "expression": text} for one, text in spec.get(key, {}).items()]
    return policy("house", [rule("pods")], *validations or ["true"], **spec)


def saying(text):
    return {"expression": "true", "messageExpression": text}


def noting(text):
    return having(auditAnnotations=[{"key": "note", "valueExpression": text}])


def defining(text, at_root=False, **more):
    rules = {"x-kubernetes-validations": [{"rule": text, **more}]}
    labels = {"type": "object", "additionalProperties": {"type": "string"}}
    spec = {"type": "object", "properties": {"max-size": {"type": "integer"}, "labels": labels}}
    schema = {
        "type": "object",
        "properties": {"metadata": {"type": "object"}, "spec": spec if at_root else spec | rules},
    }
    return definition("Draft", schema | rules if at_root else schema)


def hooking(text):
    webhook = {"name": "a.example.com", "clientConfig": {"service": {"name": "a", "namespace": "a"}}}
    webhook |= {"admissionReviewVersions": ["v1"], "sideEffects": "None"}
    webhook["matchConditions"] = [{"name": "c", "expression": text}]
    return plain("ValidatingWebhookConfiguration", "hook", f"{GROUP}/v1", webhooks=[webhook])


CASES = [
    (True, defining("self.max__dash__size > 0 && has(self.labels.any)")),
    (True, defining("self.metadata.name != self.kind && has(self.spec.labels)", at_root=True)),
    (True, defining("oldSelf.hasValue() || has(self.labels)", optionalOldSelf=True)),
    (False, defining("self.maxSize > 0")),
    (False, defining("has(self.spec.size)", at_root=True)),
    (False, defining("object.labels == {}")),
    (False, defining("size(self.labels)")),
    (False, defining("true", messageExpression="too large")),
    (True, hooking(f"request.userInfo.username != 'ci' && {ALLOWED}")),
    (False, hooking("request.user == 'ci'")),
    (False, having("namespaceObject.labels.tier == 'gold'")),
    (False, having("request.userInfo.name == 'ci'")),
    (False, having("variables.a", variables={"a": "object.spec.hostPID"})),
    (False, having("variables.a", variables={"a": "objects == 1"})),
    (True, having("variables.b", variables={"a": "1", "b": "variables.a == 1"})),
    (False, having(variables={"b": "variables.a == 1", "a": "1"})),
    (False, having(variables={"a": "variables.a"})),
    (False, having(variables={"a": "true"}, matchConditions={"c": "variables.a"})),
    (True, having(ALLOWED, matchConditions={"c": ALLOWED})),
    (True, having("params.a == 1", paramKind={"apiVersion": "v1", "kind": "ConfigMap"})),
    (False, having(matchConditions={"c": "params.a == 1"})),
    (True, having(saying("'a' + object.kind"), saying("request.name"), saying("'%s %d'.format([object.kind, 1])"))),
    (False, having(saying("object.kind"))),
    (False, having(saying("replicas must be low"))),
    (False, having(saying("'n: ' + size(object.spec)"))),
    (False, having(saying(f"string({ALLOWED})"))),
    (True, noting("null")),
    (True, noting("string(object.kind)")),
    (False, noting("1")),
    (True, having("request.dryRun", "request.name in ['a', request.namespace]", "[object.a, object.b] != []")),
    (True, having("[[1], []].size() == 2", "[dyn(1), dyn('a')].size() == 2", "[1].all(int, int > 0)")),
]


@pytest.mark.parametrize(("compiles", "one"), CASES)
def test_the_gate(compiles, one):
    assert len(checked(repository(one), select=[RULE]).findings) == (0 if compiles else 1)


@pytest.mark.parametrize(("compiles", "one"), CASES)
def test_the_server(client, compiles, one):
    found, words = client.dry_run(one)
    assert (found == "pass") == compiles, words


@pytest.mark.parametrize(("pin", "count"), [("1.33", 1), ("1.34", 0), (">=1.30", 0), (None, 0)])
def test_a_function_must_be_missing_from_every_possible_version(pin, count):
    found = checked(repository(having("isSemver('1.0.0')"), kubernetes=pin), select=[RULE]).findings
    message = "`spec.validations[0].expression` does not compile: `isSemver` needs Kubernetes 1.34"
    assert [one.message.partition("since ")[2] for one in found] == [message] * count


@pytest.mark.parametrize(("text", "count"), [("object.kind.ofTheFuture()", 0), ("object.kind ==", 1)])
def test_a_copy_of_the_clusters_policy_may_use_a_later_function(text, count):
    assert len(checked(admission.repository([having(text)], pod()), select=[RULE]).findings) == count


def test_an_expression_that_the_deploy_completes_is_left_alone():
    assert checked(repository(having("object.spec.replicas <= ${MOST}")), select=[RULE]).findings == []
