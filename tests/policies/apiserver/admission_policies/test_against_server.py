"""The gate's verdict and a real API server's, under the same policies."""

import pytest

from tests.admission import binding, policy, repository, rule, verdict
from tests.objects import ANYTHING, asking, container, definition, plain, pod, workload
from tests.support import checked

MAP = plain("ConfigMap", "settings", data={"size": "3"})
ROLE = plain("ClusterRole", "reader", "rbac.authorization.k8s.io/v1")
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
SCALER = plain("HorizontalPodAutoscaler", "web", "autoscaling/v2", spec={"scaleTargetRef": TARGET, "maxReplicas": 9})
WIDGET = plain("Widget", "one", "example.com/v2", spec={"size": 3})
SERVICE = plain("Service", "web", spec={"type": "NodePort", "ports": [{"port": 80}]})
NAMESPACE = plain("Namespace", "fresh", labels={"tier": "gold"})
HELD = [
    plain("Namespace", "default"),
    plain("Namespace", "gold", labels={"tier": "gold"}),
    plain("ServiceAccount", "default", namespace="default"),
    definition("Widget", ANYTHING, versions=("v1", "v2")),
    definition("Bound", ANYTHING, "Cluster"),
    plain("Bound", "low", "example.com/v1", most="2"),
    plain("ConfigMap", "limit", namespace="default", labels={"bound": "yes"}, data={"most": "5"}),
    plain("ConfigMap", "limit", namespace="gold", labels={"bound": "yes"}, data={"most": "4"}),
    plain("ConfigMap", "strict", namespace="gold", labels={"bound": "yes"}, data={"most": "1"}),
]
MAPS, ANY = rule("configmaps"), rule("*", "*")
BROKEN = "object.missing == 1"
UNDER_LIMIT = "int(object.data.size) <= int(params.data.most)"
BOUNDS = {"matchLabels": {"bound": "yes"}}
FROM_MAP = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}
FROM_BOUND = {"paramKind": {"apiVersion": "example.com/v1", "kind": "Bound"}}


def case(expected, one, rules, *validations, bound=None, **spec):
    return expected, one, [rules], validations or ["false"], bound or {}, spec


def in_gold(one):
    return {**one, "metadata": {**one["metadata"], "namespace": "gold"}}


def selecting(what, key, operator, *values):
    term = {"key": key, "operator": operator, **({"values": list(values)} if values else {})}
    return {"matchResources": {f"{what}Selector": {"matchExpressions": [term]}}}


def params(action="Deny", **reference):
    return {"paramRef": {"parameterNotFoundAction": action, **reference}}


def when(*expressions):
    return [{"name": f"c{index}", "expression": text} for index, text in enumerate(expressions)]


def variables(**expressions):
    return [{"name": name, "expression": text} for name, text in expressions.items()]


V1_SCALERS = rule("horizontalpodautoscalers", "autoscaling", apiVersions=["v1"])
V1_WIDGETS = rule("widgets", "example.com", apiVersions=["v1"])
NAME = "kubernetes.io/metadata.name"
CASES = {
    "resource": case("deny", MAP, MAPS),
    "other-resource": case("pass", MAP, rule("secrets")),
    "kind-for-resource": case("pass", MAP, rule("ConfigMap")),
    "other-group": case("pass", MAP, rule("configmaps", "apps")),
    "wildcards": case("deny", MAP, rule("*", "*", ["*"])),
    "all-subresources": case("deny", MAP, rule("configmaps/*")),
    "everything": case("deny", MAP, rule("*/*")),
    "one-subresource": case("pass", pod(), rule("pods/status")),
    "delete-only": case("pass", MAP, rule("configmaps", "", ["DELETE"])),
    "name": case("deny", MAP, rule("configmaps", resourceNames=["settings"])),
    "other-name": case("pass", MAP, rule("configmaps", resourceNames=["other"])),
    "scope": case("deny", ROLE, rule("*", "*", scope="Cluster")),
    "other-scope": case("pass", MAP, rule("*", "*", scope="Cluster")),
    "namespace-has-no-namespace": case("pass", NAMESPACE, rule("*", "*", scope="Namespaced")),
    "excluded": case("pass", MAP, ANY, constraints={"excludeResourceRules": [MAPS]}),
    "excluded-by-binding": case("pass", MAP, ANY, bound={"matchResources": {"excludeResourceRules": [MAPS]}}),
    "narrowed-by-binding": case("pass", MAP, ANY, bound={"matchResources": {"resourceRules": [rule("pods")]}}),
    "exempt": case("pass", {**binding("exempt"), "metadata": {"name": "second"}}, ANY),
    "equivalent": case("deny", SCALER, V1_SCALERS, "object.spec.maxReplicas < 5"),
    "equivalent-is-converted": case("pass", SCALER, V1_SCALERS, "object.apiVersion == 'autoscaling/v1'"),
    "exact": case("pass", SCALER, V1_SCALERS, constraints={"matchPolicy": "Exact"}),
    "version-that-is-gone": case("pass", SCALER, {**V1_SCALERS, "apiVersions": ["v2beta1"]}),
    "equivalent-custom": case("deny", WIDGET, V1_WIDGETS, "object.apiVersion == 'example.com/v2'"),
    "asked-as": case("pass", WIDGET, V1_WIDGETS, "request.kind.version + request.requestKind.version == 'v1v2'"),
    "no-such-custom-version": case("pass", WIDGET, {**V1_WIDGETS, "apiVersions": ["v3"]}),
    "namespace-label": case("deny", in_gold(MAP), MAPS, bound=selecting("namespace", "tier", "In", "gold")),
    "namespace-lacks-label": case("pass", MAP, MAPS, bound=selecting("namespace", "tier", "Exists")),
    "namespace-not-in": case("deny", MAP, MAPS, bound=selecting("namespace", "tier", "NotIn", "gold")),
    "namespace-name": case("pass", in_gold(MAP), MAPS, bound=selecting("namespace", NAME, "NotIn", "gold")),
    "cluster-wide-is-selected": case("deny", ROLE, ANY, bound=selecting("namespace", "tier", "Exists")),
    "namespace-itself": case("deny", NAMESPACE, ANY, bound=selecting("namespace", NAME, "In", "fresh")),
    "namespace-itself-not": case("pass", NAMESPACE, ANY, bound=selecting("namespace", "tier", "DoesNotExist")),
    "object-label": case("deny", NAMESPACE, ANY, bound=selecting("object", "tier", "In", "gold")),
    "object-lacks-label": case("pass", MAP, ANY, bound=selecting("object", "tier", "Exists")),
    "warn": case("warn", MAP, MAPS, bound={"actions": ["Warn", "Audit"]}),
    "error": case("deny", MAP, MAPS, BROKEN),
    "error-ignored": case("pass", MAP, MAPS, BROKEN, failurePolicy="Ignore"),
    "error-warned": case("warn", MAP, MAPS, BROKEN, bound={"actions": ["Warn"]}),
    "false-is-not-ignored": case("deny", MAP, MAPS, BROKEN, "false", failurePolicy="Ignore"),
    "old-object-is-null": case("deny", MAP, MAPS, "object.data == oldObject.data"),
    "condition": case("deny", MAP, MAPS, matchConditions=when("true", "has(object.data)")),
    "condition-false": case("pass", MAP, MAPS, matchConditions=when(BROKEN, "false")),
    "condition-error": case("deny", MAP, MAPS, "true", matchConditions=when(BROKEN)),
    "condition-error-ignored": case("pass", MAP, MAPS, matchConditions=when(BROKEN), failurePolicy="Ignore"),
    "condition-has-no-namespace": case("deny", MAP, MAPS, matchConditions=when("namespaceObject == null")),
    "unread-variable": case("pass", MAP, MAPS, "true || variables.bad", variables=variables(bad=BROKEN)),
    "read-variable": case("deny", MAP, MAPS, "variables.b", variables=variables(a=BROKEN, b="!variables.a")),
    "variable-under-a-loop": case(
        "pass", MAP, MAPS, "[1].all(object, variables.a == 'ConfigMap')", variables=variables(a="object.kind")
    ),
    "annotation-error": case(
        "deny",
        MAP,
        MAPS,
        "true",
        auditAnnotations=[{"key": "a", "valueExpression": "string(object.missing)"}],
        bound={"actions": ["Warn"]},
    ),
    "params": case("pass", MAP, MAPS, UNDER_LIMIT, bound=params(name="limit"), **FROM_MAP),
    "params-elsewhere": case("deny", MAP, MAPS, UNDER_LIMIT, bound=params(name="strict", namespace="gold"), **FROM_MAP),
    "params-selected": case("pass", MAP, MAPS, UNDER_LIMIT, bound=params(selector=BOUNDS), **FROM_MAP),
    "every-params": case("deny", in_gold(MAP), MAPS, UNDER_LIMIT, bound=params(selector=BOUNDS), **FROM_MAP),
    "params-missing": case("deny", MAP, MAPS, "true", bound=params(name="strict"), **FROM_MAP),
    "params-missing-warn": case(
        "deny", MAP, MAPS, "true", bound={"actions": ["Warn"], **params(name="no")}, **FROM_MAP
    ),
    "params-missing-allowed": case("pass", MAP, MAPS, bound=params("Allow", name="strict"), **FROM_MAP),
    "params-missing-ignored": case("pass", MAP, MAPS, bound=params(name="no"), failurePolicy="Ignore", **FROM_MAP),
    "params-not-named": case("pass", MAP, MAPS, "params == null", **FROM_MAP),
    "params-not-wanted": case("pass", MAP, MAPS, "true", bound=params(name="no")),
    "params-for-cluster-wide": case("deny", ROLE, ANY, "true", bound=params(name="limit"), **FROM_MAP),
    "custom-params": case("pass", MAP, MAPS, "params.most == '2'", bound=params(name="low"), **FROM_BOUND),
    "custom-params-placed": case("deny", MAP, MAPS, "true", bound=params(name="low", namespace="gold"), **FROM_BOUND),
    "namespace-object": case("pass", in_gold(MAP), MAPS, "namespaceObject.metadata.labels.tier == 'gold'"),
    "no-namespace-object": case("pass", ROLE, ANY, "namespaceObject == null && !has(request.namespace)"),
    "request-of-a-namespace": case("pass", NAMESPACE, ANY, "namespaceObject == null && request.namespace == 'fresh'"),
    "defaults": case("pass", workload(), ANY, "object.kind == 'Pod' || object.spec.replicas == 1"),
    "pull-policy": case("deny", pod(), ANY, "object.spec.containers.all(c, c.imagePullPolicy == 'Always')"),
    "empty-is-absent": case("pass", pod(hostPID=False, tolerations=[]), ANY, "!has(object.spec.hostPID)"),
    "unset-rules-are-null": case("pass", ROLE, ANY, "object.rules == null"),
    "empty-rules": case("pass", {**ROLE, "rules": []}, ANY, "object.rules == []"),
    "structs-are-there": case("pass", pod(), ANY, "has(object.spec.securityContext) && has(object.status)"),
    "requests-follow-limits": case(
        "pass",
        pod(containers=[asking(limits={"cpu": 0.5, "memory": "1024Mi"})]),
        ANY,
        "object.spec.containers[0].resources.requests == {'cpu': '500m', 'memory': '1Gi'}",
    ),
    "token-volume": case("pass", pod(containers=[container()]), ANY, "object.spec.volumes.exists(v, has(v.projected))"),
    "allocated": case("pass", SERVICE, ANY, "has(object.spec.clusterIP) && has(object.spec.ports[0].nodePort)"),
    "string-data": case("pass", plain("Secret", "s", stringData={"a": "b"}), ANY, "object.data.a == 'Yg=='"),
}


def objects(name):
    """A policy that takes only its own object, its binding, and that object."""
    _, one, rules, validations, bound, spec = CASES[name]
    constraints = {"objectSelector": {"matchLabels": {"case": name}}, **spec.get("constraints", {})}
    labels = {"case": name, **one["metadata"].get("labels", {})}
    own = policy(name, rules, *validations, **{**spec, "constraints": constraints})
    return own, binding(name, **bound), {**one, "metadata": {**one["metadata"], "labels": labels}}


@pytest.fixture(scope="module")
def server(policed):
    policed.install(*HELD, *(one for name in CASES for one in objects(name)[:2]))
    return policed


@pytest.mark.parametrize("name", CASES)
def test_the_gate(name):
    *held, one = objects(name)
    assert verdict(repository([*HELD, *held], one)) == CASES[name][0]


@pytest.mark.parametrize("name", CASES)
def test_the_server(server, name):
    found, words = server.dry_run(objects(name)[2])
    assert found == CASES[name][0], words
    assert found == "pass" or f"'{name}'" in words


def test_the_message_is_the_servers(server):
    texts = ("'size is ' + object.data.size", "string(object.missing)", "' '", "'two\\nlines'")
    for index, text in enumerate(texts):
        name = f"message-{index}"
        validation = {"expression": "false", "messageExpression": text, **({"message": "plain"} if index % 2 else {})}
        server.create(*(held := [policy(name, [rule("configmaps", resourceNames=[name])], validation), binding(name)]))
        server.install()
        one = {**MAP, "metadata": {"name": name}}
        (found,) = checked(repository(held, one), select=["policy/admission-policy"]).findings
        assert found.message.partition("`: ")[2] == server.dry_run(one)[1].partition("denied request: ")[2]
