"""A first install, and a change that alters the policy which judges it."""

import pytest

from tests.live import RBAC, binding, definition
from tests.objects import asking, namespace, plain, pod, workload
from tests.support import after_checkout

ENFORCE = "pod-security.kubernetes.io/enforce"


def test_a_first_install_is_judged_offline_and_not_blocked(bare):
    group = f"{bare.namespace}.example.com"
    widget = plain("Widget", "one", f"{group}/v1", spec={"size": 1})
    objects = (definition(group, size={"type": "integer"}), widget, plain("ServiceAccount", "web"))
    bare.repository(namespace(bare.namespace), *objects, workload(pod_spec={"serviceAccountName": "web"}))
    done = bare.live()
    assert (done.code, done.findings) == (0, [])
    assert f"Namespace/{bare.namespace} is not in the cluster yet" in done.gaps("skipped")
    assert "Widget/one in production: judged offline, since its CRD is in the repository" in done.gaps("skipped")
    bare.repository(namespace(bare.namespace, enforce="baseline"), workload(pod_spec={"hostPID": True}))
    assert bare.live().rules == [("policy/pod-security", "error")]


def test_a_namespace_that_nothing_creates_is_one_finding(bare):
    objects = (workload(), plain("ConfigMap", "settings"))
    bare.repository(*objects)
    done = bare.live()
    assert (done.code, [finding["subject"] for finding in done.findings]) == (1, [f"Namespace/{bare.namespace}"])
    assert bare.line(done.findings[0]) == f"namespace: {bare.namespace}"
    bare.repository(*objects, files=after_checkout(f"kubectl create namespace {bare.namespace}\nkubectl apply -f k8s"))
    assert bare.live().code == 0


def test_a_kind_that_nothing_defines_is_one_finding(stage):
    stage.repository(plain("Gadget", "one", "example.org/v1"))
    done = stage.live()
    assert (done.code, len(done.findings), stage.line(done.findings[0])) == (1, 1, "apiVersion: example.org/v1")


def test_a_kind_may_come_with_an_operator_that_the_deploy_installs(stage):
    files = after_checkout("helm upgrade --install gadgets vendor/gadgets\nkubectl apply -f k8s")
    stage.repository(plain("Gadget", "one", "example.org/v1"), files=files, snapshot="cluster.json")
    stage.gate("snapshot")
    done = stage.live()
    assert (stage.check().code, done.code) == (0, 0)
    assert "does not serve example.org/v1 Gadget yet; the deploy may install it" in done.gaps("skipped")


def test_a_pod_is_still_tried_when_its_account_and_classes_come_with_it(bare):
    bare.prepare(**{ENFORCE: "baseline"})
    name = bare.namespace
    made = (
        plain("ServiceAccount", name),
        plain("PriorityClass", name, "scheduling.k8s.io/v1", value=5),
        plain("RuntimeClass", name, "node.k8s.io/v1", handler="runc"),
    )
    uses = {"serviceAccountName": name, "priorityClassName": name, "runtimeClassName": name}
    bare.repository(*made, workload(pod_spec=uses))
    done = bare.live()
    assert (done.code, done.findings, done.report["checked"]["dry runs"]) == (0, [], 5)
    bare.repository(*made, workload(pod_spec={**uses, "hostPID": True}))
    assert bare.live("--select", "policy/refused").rules == [("policy/refused", "error")]
    bare.repository(made[0], workload(pod_spec=uses))
    assert {rule for rule, _ in bare.live().rules} == {"wiring/missing-reference"}


def test_a_binding_may_come_with_its_role(stage):
    stage.become("get,create rbac.authorization.k8s.io/roles,rolebindings", "get configmaps")
    subject = {"kind": "ServiceAccount", "name": "default"}

    def granting(resource):
        role = plain("Role", "web", RBAC, rules=[{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}])
        stage.repository(role, binding("web", subject))
        return stage.live()

    assert granting("configmaps").code == 0
    done = granting("secrets")
    assert done.rules == [("policy/permission", "error")]
    assert "Role/web grants what this identity does not hold" in done.findings[0]["message"]
    stage.repository(binding("web", subject))
    assert [severity for _, severity in stage.live().rules] == ["error"]


def test_a_change_that_relaxes_a_policy_is_judged_by_the_new_one(bare):
    bare.prepare(**{ENFORCE: "restricted"})
    limits = plain("LimitRange", "sizes", spec={"limits": [{"type": "Container", "max": {"cpu": "1"}}]})
    bare.repository(namespace(bare.namespace, enforce="baseline"), workload())
    done = bare.live()
    assert done.code == 0
    assert f"this change alters Namespace/{bare.namespace}" in done.gaps("skipped")
    bare.repository(namespace(bare.namespace, enforce="restricted"), workload())
    assert bare.live("--select", "policy/refused").code == 1
    bare.apply(namespace(bare.namespace, enforce="privileged"), limits)
    large = workload(pod_spec={"containers": [asking(limits={"cpu": "2"})]})
    bare.repository(limits, large)
    assert bare.live().rules == [("policy/limit-range", "error")]
    bare.repository({**limits, "spec": {"limits": [{"type": "Container", "max": {"cpu": "2"}}]}}, large)
    assert bare.live().code == 0


def test_a_change_to_an_admission_policy_is_judged_by_the_new_one(stage):
    strict = stage.policy("pods", "false")
    stage.install(*strict, until_refused=pod())
    stage.repository(*strict, workload())
    assert stage.live().rules == [("policy/admission-policy", "error")]
    stage.repository(*stage.policy("pods", "true"), workload())
    assert stage.live().code == 0


def test_a_field_that_comes_with_its_crd_is_no_block(stage):
    group, number = f"{stage.namespace}.example.com", {"type": "integer"}
    stage.install(definition(group, size=number))
    stage.kubectl("wait", "--for=condition=established", f"crd/widgets.{group}")
    widget = plain("Widget", "one", f"{group}/v1", spec={"size": 1, "weight": 2})
    stage.repository(definition(group, size=number), widget)
    done = stage.live()
    assert done.rules == [("admission/unknown-field", "error")]
    assert done.findings[0]["message"].endswith("(confirmed by the cluster)")
    stage.repository(definition(group, size=number, weight=number), widget)
    assert stage.live().code == 0


@pytest.mark.parametrize(("labelled_by", "code"), [("label", 1), ("apply", 0), ("apply --server-side", 0)])
def test_a_namespace_keeps_the_labels_that_others_gave_it(stage, labelled_by, code):
    if labelled_by == "label":
        stage.kubectl("label", "namespace", stage.namespace, f"{ENFORCE}=baseline")
    else:
        stage.apply(namespace(stage.namespace, enforce="baseline"), flags=labelled_by.split()[1:])
    own = plain("Namespace", stage.namespace, metadata={"labels": {"team": "shop"}})
    stage.repository(own, workload(pod_spec={"hostPID": True}), snapshot="cluster.json")
    stage.gate("snapshot")
    assert stage.check().code == stage.live().code == code
    stage.apply(own, flags=labelled_by.split()[1:])
    assert stage.dry_run(pod(hostPID=True)).returncode == code
