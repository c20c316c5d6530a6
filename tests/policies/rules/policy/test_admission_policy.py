import pytest

from policies.model.cluster import Cluster
from policies.registry import load_rule
from tests.admission import binding, policy, report, repository, rule, under, verdict
from tests.objects import as_yaml, claim, container, plain, pod, workload
from tests.support import checked, model_of

RULE = "policy/admission-policy"
PODS, DEPLOYMENTS, MAPS = rule("pods"), rule("deployments", "apps"), rule("configmaps")
MAP = plain("ConfigMap", "settings", data={"size": "3"})
FROM_OURS = "c.image.startsWith('registry.example.com/')"
MIXED = [container("a"), container("b", image="docker.io/b:1"), container("c")]


def lines(result, finding):
    return [result.line_at(at).strip(" -") for at in finding.locations]


def test_a_workload_is_accepted_and_its_pods_are_refused():
    validation = {"expression": f"object.spec.containers.all(c, {FROM_OURS})", "message": "use our registry"}
    result = report(under([PODS], "true", validation), workload(pod_spec={"containers": MIXED}))
    (found,) = result.findings
    assert found.message == (
        "Deployment/web will be accepted, and its Pods refused by the admission policy `house`: use our registry"
    )
    assert found.fix == "Change `spec.template.spec.containers[1].image` so that the policy's validation holds."
    assert lines(result, found) == [
        "image: docker.io/b:1",
        f"expression: {validation['expression']}",
        "validationActions:",
    ]


@pytest.mark.parametrize(
    "expression",
    [
        f"!object.spec.containers.exists(c, !{FROM_OURS})",
        f"size(object.spec.containers.filter(c, !{FROM_OURS})) == 0",
        f"object.spec.containers.all(c, {FROM_OURS}) || object.metadata.name == 'spared'",
        f"object.spec.containers.all(c, c.name != '') && object.spec.containers.all(c, {FROM_OURS})",
        "variables.foreign == []",
    ],
)
def test_the_finding_is_at_the_item_that_decides(expression):
    foreign = {"name": "foreign", "expression": f"object.spec.containers.filter(c, !{FROM_OURS})"}
    result = report(under([PODS], expression, variables=[foreign]), pod(containers=MIXED))
    assert [lines(result, found)[0] for found in result.findings] == ["image: docker.io/b:1"]


def test_one_policy_that_refuses_a_workload_and_its_pods_gives_one_finding():
    held = [*under([PODS, DEPLOYMENTS], "false"), {**binding("house", ["Warn"]), "metadata": {"name": "second"}}]
    assert [found.message for found in report(held, workload()).findings] == [
        "Deployment/web will be refused by the admission policy `house`: failed expression: false"
    ]


def test_each_failing_validation_is_a_finding_and_one_error_is_one():
    broken = [{"name": "team", "expression": "object.metadata.labels.team"}]
    held = under([MAPS], "1 > 2", "2 > 3", "variables.team != ''", "variables.team != 'x'", variables=broken)
    assert [found.message.partition("`house`")[2] for found in report(held, MAP).findings] == [
        ", whose expression fails on it (no such key: labels) and whose `failurePolicy` is Fail",
        ": failed expression: 1 > 2",
        ": failed expression: 2 > 3",
    ]


@pytest.mark.parametrize("action", ["Warn", "Audit"])
def test_a_binding_that_does_not_deny_does_not_block(action):
    assert verdict(repository(under([MAPS], "false", bound={"actions": [action]}), MAP)) == "warn"


def test_v1beta1_is_read_alike():
    held = [{**one, "apiVersion": "admissionregistration.k8s.io/v1beta1"} for one in under([MAPS], "false")]
    assert verdict(repository(held, MAP)) == "deny"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("authorizer.group('').resource('pods').check('create').allowed()", "unverified"),
        ("authorizer.requestResource.check('create').allowed()", "unverified"),
        ("request.userInfo.username == 'ci'", "unverified"),
        ("!('admins' in request.userInfo.groups)", "unverified"),
        ("request.userInfo.groups.exists(g, g == 'admins') || object.missing == 1", "unverified"),
        ("object.missing == 1 || request.userInfo.username == 'ci'", "unverified"),
        ("request.userInfo.username == 'ci' || object.data.size == '3'", "pass"),
        ("request.userInfo.username == 'ci' && object.data.size == '4'", "deny"),
        ("object.data.size.ofTheFuture()", "unverified"),
        ("object.data.size ==", "unverified"),
        ("size(object.data) + 'one' == ''", "unverified"),
        ("(" * 60 + "true" + ")" * 60, "unverified"),
        ("object.data.size == '${SIZE}'", "skipped"),
        ("object.metadata.uid != ''", "skipped"),
        ("!('owner' in object.metadata.annotations)", "skipped"),
        ("object.metadata.annotations['owner'] != ''", "deny"),
        ("namespaceObject.metadata.labels.tier == 'gold'", "skipped"),
        ("namespaceObject != null && namespaceObject.metadata.name == 'default'", "pass"),
    ],
)
def test_what_cannot_be_evaluated_is_neither_passed_nor_denied(expression, expected):
    assert verdict(repository(under([MAPS], expression), MAP)) == expected


def test_failure_policy_does_not_settle_what_the_gate_cannot_evaluate():
    held = under([MAPS], "request.userInfo.username == 'ci'", failurePolicy="Ignore")
    assert verdict(repository(held, MAP)) == "unverified"


@pytest.mark.parametrize(("validation", "expected"), [("true", "pass"), ("false", "unverified")])
def test_an_undecided_condition_matters_only_if_a_validation_fails(validation, expected):
    condition = {"name": "not-admin", "expression": "request.userInfo.username != 'admin'"}
    assert verdict(repository(under([MAPS], validation, matchConditions=[condition]), MAP)) == expected


def test_only_a_policy_that_reads_an_unknown_value_is_skipped():
    one = workload(pod_spec={"containers": [container(image="${IMAGE}")]})
    for field in ("image", "imagePullPolicy"):
        result = report(under([PODS], f"object.spec.containers.all(c, c.{field} == 'x')"), one)
        assert (result.verdict, [gap.why for gap in result.skipped]) == (
            "pass",
            [f"it reads `spec.template.spec.containers[0].{field}`, which the deploy fills in"],
        )
    assert verdict(repository(under([PODS], "object.spec.containers.all(c, c.name == 'x')"), one)) == "deny"
    counted = workload(replicas="${COUNT}")
    assert verdict(repository(under([DEPLOYMENTS], "object.spec.replicas > 1"), counted)) == "skipped"


@pytest.mark.parametrize(
    ("key", "operator", "value", "namespace", "expected"),
    [
        ("kubernetes.io/metadata.name", "In", "shop", "shop", "deny"),
        ("kubernetes.io/metadata.name", "In", "shop", "other", "pass"),
        ("kubernetes.io/metadata.name", "In", "shop", "", "skipped"),
        ("kubernetes.io/metadata.name", "NotIn", "kube-system", "", "deny"),
        ("kubernetes.io/metadata.name", "NotIn", "shop", "${NAMESPACE}", "skipped"),
        ("tier", "In", "gold", "shop", "skipped"),
        ("tier", "NotIn", "gold", "shop", "skipped"),
    ],
)
def test_a_namespace_that_is_not_at_hand(key, operator, value, namespace, expected):
    selector = {"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}
    held = under([MAPS], "false", constraints={"namespaceSelector": selector})
    assert verdict(repository(held, plain("ConfigMap", "one", namespace=namespace), namespace="")) == expected


@pytest.mark.parametrize(
    ("operations", "expression", "expected"),
    [
        (["UPDATE"], "object.data.size == '3'", "pass"),
        (["UPDATE"], "object.data.size == '4'", "warn"),
        (["UPDATE"], "object.data == oldObject.data", "skipped"),
        (["*"], "oldObject == null || object.data == oldObject.data", "skipped"),
        (["*"], "request.operation == 'CREATE'", "warn"),
        (["CREATE"], "oldObject == null", "pass"),
    ],
)
def test_updates(operations, expression, expected):
    assert verdict(repository(under([rule("configmaps", "", operations)], expression), MAP)) == expected


@pytest.mark.parametrize(("operation", "severities"), [("CREATE", []), ("UPDATE", ["error"])])
def test_an_object_that_the_cluster_has_is_updated(operation, severities):
    model = model_of(repository(under([rule("configmaps", "", [operation])], "false"), MAP))
    cluster = Cluster(existing={("default", "ConfigMap"): {"settings": ()}})
    model = model._replace(destinations=[one._replace(cluster=cluster) for one in model.destinations])
    assert [found.severity for found in load_rule(RULE).check(model)] == severities


def test_a_policy_that_gate_yaml_does_not_name_stays_in_its_folder():
    files = {"cluster/house.yaml": as_yaml(*under([PODS], "false")), "k8s/web.yaml": as_yaml(workload())}
    (gap,) = checked(files, select=[RULE]).skipped
    assert (gap.path, "list it in `policy.admission`" in gap.why) == ("cluster/house.yaml", True)
    assert verdict(files | {"gate.yaml": "policy: {admission: [cluster]}"}) == "deny"


def test_a_policy_or_a_binding_alone_is_listed():
    result = report([policy("alone", [MAPS], "false"), binding("elsewhere")], MAP)
    assert (result.verdict, [(gap.what, gap.why) for gap in result.skipped]) == (
        "pass",
        [
            (
                "ValidatingAdmissionPolicy/alone",
                "no ValidatingAdmissionPolicyBinding names it, so a cluster does not enforce it",
            ),
            ("ValidatingAdmissionPolicyBinding/elsewhere", "its policy, `elsewhere`, is not at hand"),
        ],
    )


@pytest.mark.parametrize(
    "held",
    [
        under([MAPS], validation=[{"expression": "false"}]),
        under([MAPS], "false", variables="none"),
        under([], "false"),
        under([MAPS], "false", bound={"actions": ["deny"]}),
        under([MAPS], {"message": "no expression"}),
    ],
)
def test_a_policy_that_no_cluster_would_take_is_unverified(held):
    result = checked(repository(held, MAP), paths=["k8s"], select=[RULE])
    assert result.verdict == "unverified"
    assert "bug" not in result.unverified[0].why


def test_params_of_a_binding_that_is_deployed_may_be_in_the_cluster():
    reference = {"paramRef": {"name": "limit", "parameterNotFoundAction": "Deny"}}
    held = under([MAPS], "true", paramKind={"apiVersion": "v1", "kind": "ConfigMap"}, bound=reference)
    assert verdict(repository(held, MAP)) == "deny"
    assert verdict(repository(held[:1], held[1], MAP)) == "skipped"


def test_params_and_namespace_labels_that_the_deploy_fills_in_are_not_known():
    reference = {"paramRef": {"name": "limit", "parameterNotFoundAction": "Deny"}}
    held = under(
        [PODS], "params.data.most == '3'", paramKind={"apiVersion": "v1", "kind": "ConfigMap"}, bound=reference
    )
    limit = plain("ConfigMap", "limit", data={"most": "${MOST}"})
    assert verdict(repository([*held, limit], pod())) == "skipped"
    held = under([PODS], "false", constraints={"namespaceSelector": {"matchLabels": {"tier": "gold"}}})
    assert verdict(repository(held, plain("Namespace", "default", labels={"tier": "${TIER}"}), pod())) == "skipped"


def test_a_custom_resource_with_no_definition_is_judged_as_written():
    one = plain("Proxy", "edge", "example.com/v1", spec={"size": 3})
    for expression, expected in (("object.spec.size < 3", "deny"), ("object.spec.mode == 'a'", "skipped")):
        assert verdict(repository(under([rule("proxies", "example.com")], expression), one)) == expected


@pytest.mark.parametrize(
    "rules, is_misnamed",
    [
        ([rule("Deployment", "apps")], True),
        ([rule("deployment", "apps")], True),
        ([rule("deployments")], True),
        ([rule("deployments", "apps/v1")], True),
        ([rule("deployments"), rule("deployments", "apps")], False),
        ([rule("deployments/scale", "*")], False),
        ([rule("services", "serving.knative.dev")], False),
    ],
)
def test_a_rule_that_misnames_its_resource_is_not_passed_in_silence(rules, is_misnamed):
    skipped = report(under(rules, "false"), plain("ConfigMap", "settings")).skipped
    advice = 'write `apiGroups: ["apps"]` and `resources: [deployments]`'
    assert [gap.why.partition("; ")[2] for gap in skipped] == [advice] * is_misnamed


@pytest.mark.parametrize("is_default, expected", [("true", "pass"), ("false", "deny")])
def test_a_claim_gets_the_default_class_that_is_at_hand(is_default, expected):
    metadata = {"name": "fast", "annotations": {"storageclass.kubernetes.io/is-default-class": is_default}}
    fast = {**plain("StorageClass", "fast", "storage.k8s.io/v1", provisioner="a.io/b"), "metadata": metadata}
    held = [*under([rule("persistentvolumeclaims")], "object.spec.storageClassName == 'fast'"), fast]
    assert verdict(repository(held, claim())) == expected
    assert verdict(repository(held, claim(storageClassName=""))) == "deny"
