import pytest

from policies.apiserver.schemas import Schemas
from policies.model.cluster import Cluster
from tests.policies.apiserver.schemas.support import sample_text
from tests.support import checked, findings, gaps, places

RULE = "admission/api-version"
DEFINITION = sample_text("custom").split("---")[0]


def repository(api_version, kind, pin=None, **more):
    manifest = f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\n"
    return {"k8s/a.yaml": manifest, **({"gate.yaml": f'versions: {{kubernetes: "{pin}"}}'} if pin else {}), **more}


@pytest.mark.parametrize(
    ("api_version", "kind", "pin", "severity", "words", "fix"),
    [
        ("extensions/v1beta1", "Ingress", None, "error", "1.22 removed", "Write `networking.k8s.io/v1`. Each path"),
        ("apps/v1beta2", "Deployment", None, "error", "1.16 removed", "Write `apps/v1`. It needs a `spec.selector`"),
        ("batch/v1beta1", "CronJob", "1.34", "error", "1.25 removed", "Write `batch/v1`."),
        ("batch/v1beta1", "CronJob", ">=1.24", "warning", "(on Kubernetes 1.25", "Write `batch/v1`."),
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler", "1.26", "error", "1.26 removed", "Write `autoscaling/v2`."),
        ("policy/v1beta1", "PodSecurityPolicy", None, "error", "1.25 removed", "Remove it, and label the namespace"),
        ("policy/v1", "PodSecurityPolicy", None, "error", "not one that `policy/v1` has", "Remove it, and label"),
        (
            "flowcontrol.apiserver.k8s.io/v1beta3",
            "FlowSchema",
            None,
            "warning",
            "(on Kubernetes 1.32 to 1.37)",
            "Write",
        ),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.31", "warning", "and removed in 1.32", "Write"),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.32", "error", "1.32 removed", "Write"),
        (
            "admissionregistration.k8s.io/v1",
            "ValidatingAdmissionPolicy",
            "1.29",
            "error",
            "since Kubernetes 1.30",
            "Up",
        ),
        ("resource.k8s.io/v1beta2", "DeviceClass", "1.34", "warning", "off by default", "Write `resource.k8s.io/v1`."),
        ("v1", "Endpoints", "1.33", "warning", "deprecated since Kubernetes 1.33", "Write an EndpointSlice"),
        ("v1", "Deployment", None, "error", "has no Deployment", "Write `apps/v1`."),
        ("apps/v1", "Service", None, "error", "has no Service", "Write `v1`."),
        ("app/v1", "Deployment", None, "error", "has no Deployment", "Write `apps/v1`."),
        ("apps.k8s.io/v1", "Deployment", None, "error", "has no Deployment", "Write `apps/v1`."),
        ("networking.k8.io/v1", "Ingress", None, "error", "has no Ingress", "Write `networking.k8s.io/v1`."),
        ("batch/v2", "Job", None, "error", "has no Job", "Write `batch/v1`."),
        ("apps/v1", "Deploymnet", None, "error", "`kind` is not one", "Write `Deployment`."),
        ("v1", "configmap", None, "error", "`kind` is not one", "Write `ConfigMap`."),
        ("v1", "Cronjob", None, "error", "`kind` is not one", "Write `CronJob`, with the apiVersion `batch/v1`."),
        ("flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema", None, "error", "1.29 removed", "Write"),
        ("v1", "Role", None, "error", "has no Role", "Write `rbac.authorization.k8s.io/v1`."),
        ("https://networking.k8s.io/v1", "Ingress", None, "error", "has no Ingress", "Write `networking.k8s.io/v1`."),
        ("v1", "bgpPeer", None, "warning", "`kind` is not one", "Write the apiVersion"),
        ("v1", "Gadget", None, "error", "`kind` is not one", "Write the apiVersion"),
        ("apps/v1", "Novelty", "1.40", "warning", "`kind` is not one", "Write the apiVersion"),
    ],
)
def test_what_is_not_served(api_version, kind, pin, severity, words, fix):
    [found] = findings(RULE, repository(api_version, kind, pin))
    assert (found.severity, words in found.message, found.fix[: len(fix)]) == (severity, True, fix)


@pytest.mark.parametrize(
    ("api_version", "kind", "pin"),
    [
        ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", None),
        ("v1", "Endpoints", None),
        ("extensions/v1beta1", "Ingress", "1.21"),
        ("apps/v1", "Deployment", "1.45"),
        ("serving.knative.dev/v1", "Service", None),
        ("networking.gke.io/v1", "Ingress", None),
        ("batch.volcano.sh/v1alpha1", "Job", None),
        ("v1", "DeploymentConfig", None),
        ("${API_VERSION}", "Ingress", None),
    ],
)
def test_what_may_well_be_served(api_version, kind, pin):
    assert findings(RULE, repository(api_version, kind, pin)) == []


@pytest.mark.parametrize(
    "pair",
    [
        "v1 Config",
        "kustomize.config.k8s.io/v1beta1 Kustomization",
        "kind.x-k8s.io/v1alpha4 Cluster",
        "kubeadm.k8s.io/v1beta4 ClusterConfiguration",
        "kubelet.config.k8s.io/v1beta1 KubeletConfiguration",
        "audit.k8s.io/v1 Policy",
        "skaffold/v4beta11 Config",
        "eksctl.io/v1alpha5 ClusterConfig",
        "backstage.io/v1alpha1 Component",
        "builtin PatchTransformer",
    ],
)
def test_the_files_of_other_tools_are_neither_judged_nor_listed(pair):
    api_version, kind = pair.split()
    files = {"a.yaml": f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: A b, title: c, labels: {{d: 1}}}}"}
    assert (checked(files, select=("admission",)).findings, gaps(RULE, files)) == ([], [])


def test_a_removal_shows_the_pin_and_is_the_only_finding():
    files = repository("extensions/v1beta1", "Ingress", "1.34")
    files["k8s/a.yaml"] += "spec: {backend: {serviceName: a, servicePort: 80}}\n"
    [found] = checked(files, select=("admission",)).findings
    assert places(found) == ["k8s/a.yaml:1", "gate.yaml:1"]


def test_a_group_with_no_dot_is_refused_once_it_is_deployed():
    files = repository("cert-manager/v1", "Certificate")
    assert findings(RULE, files) == []
    [found] = findings(RULE, {**files, "gate.yaml": "environments: {live: {manifests: [k8s]}}"})
    assert (found.severity, places(found)) == ("error", ["k8s/a.yaml:1"])


def test_openshifts_old_roles_only_warn():
    files = {**repository("v1", "RoleBinding"), "k8s/b.yaml": repository("v1", "Route")["k8s/a.yaml"]}
    assert [found.severity for found in findings(RULE, files)] == ["warning"]


def test_a_kind_with_no_crd_is_skipped_once():
    files = repository("example.com/v1", "Widget")
    [gap] = gaps(RULE, {**files, "other/b.yaml": files["k8s/a.yaml"]})
    assert (gap.what, gap.why[:25]) == ("the fields of Widget objects (example.com/v1)", "no CRD for them was found")


def test_a_pin_beyond_the_table_is_skipped():
    assert [gap.what for gap in gaps(RULE, repository("v1", "ConfigMap", "1.40"))] == ["the pinned Kubernetes version"]


@pytest.mark.parametrize(
    ("api_version", "kind", "severity", "fix"),
    [
        ("example.com/v1alpha1", "Widget", "error", "Write `example.com/v1`."),
        ("example.com/v2", "Widget", "error", "Write `example.com/v1`."),
        ("example.com/v1beta1", "Widget", "warning", "Write `example.com/v1`."),
        ("v1", "Widget", "error", "Write the group `example.com`."),
        ("exampel.com/v1", "Widget", "warning", "Write the group `example.com`."),
        ("example.com/v1", "widget", "error", "Write `Widget`."),
        ("example.com/v1", "Widgets", "warning", "Write `Widget`."),
    ],
)
def test_against_a_crd(api_version, kind, severity, fix):
    [found] = findings(RULE, repository(api_version, kind, **{"crds/widget.yaml": DEFINITION}))
    assert (found.severity, found.fix) == (severity, fix)


@pytest.mark.parametrize(
    ("api_version", "kind", "fixes"),
    [
        ("resource.k8s.io/v1beta2", "DeviceClass", []),
        ("example.com/v2", "Widget", []),
        ("resource.k8s.io/v1", "DeviceClass", ["Write `resource.k8s.io/v1beta2`."]),
        ("example.com/v1", "Widget", ["Write `example.com/v2`."]),
        ("example.com/v2", "Wigdet", ["Write `Widget`."]),
        ("example.org/v1", "Gadget", ["Install its CustomResourceDefinition first."]),
    ],
)
def test_what_the_cluster_lists_decides(api_version, kind, fixes):
    served = frozenset({("resource.k8s.io/v1beta2", "DeviceClass"), ("example.com/v2", "Widget")})
    result = Schemas(Cluster((34,), served=served), ()).decode(
        {"apiVersion": api_version, "kind": kind}, lambda _: False
    )
    assert [(misfit.fix, misfit.is_warning) for misfit in result.misfits] == [(fix, False) for fix in fixes]
