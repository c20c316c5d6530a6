"""Tells the files of other tools, which also have an `apiVersion` and a `kind`, from objects for a cluster."""

from policies.apiserver.schemas import table
from policies.model.submission import Object

# These groups, and those under them, are read from files and never served.
_FILE_GROUPS = """config.k8s.io config.kubernetes.io apiserver.k8s.io audit.k8s.io admission.k8s.io kubeadm.k8s.io
client.authentication.k8s.io eventratelimit.admission.k8s.io kops.k8s.io kind.x-k8s.io kind.sigs.k8s.io
controller-runtime.sigs.k8s.io config.kueue.x-k8s.io config.jobset.x-k8s.io krew.googlecontainertools.github.com
eksctl.io node.eks.aws k3d.io k0sctl.k0sproject.io ctlptl.dev backstage.io fn.kpt.dev deploy.cloud.google.com
meta.pkg.crossplane.io cli.kyverno.io chainsaw.kyverno.io kuttl.dev test.gatekeeper.sh kots.io viaduct.ai score.dev"""
_UNDER_FILE_GROUPS = tuple(f".{group}" for group in _FILE_GROUPS.split())
_FILE_KINDS = ("Config", "List", "Status", "Policy", "EncryptionConfig")  # under plain `v1`
# OpenShift's client moves these from `v1` into groups of its own, and with them `v1` roles and bindings.
_OPENSHIFT = """DeploymentConfig BuildConfig Build ImageStream ImageStreamTag ImageStreamImport ImageStreamMapping Image
Template Route Project ProjectRequest SecurityContextConstraints OAuthClient User Group Identity PolicyBinding
ClusterResourceQuota EgressNetworkPolicy RoleBindingRestriction"""
OPENSHIFT_KINDS = frozenset(_OPENSHIFT.split())


def is_for_a_cluster(api_version: str, kind: str, value: Object) -> bool:
    metadata = value.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    if isinstance(annotations, dict) and annotations.get("config.kubernetes.io/local-config") in ("true", True):
        return False
    group = api_version.rpartition("/")[0]
    if api_version == "v1":
        return kind not in _FILE_KINDS and (metadata is not None or bool(table.versions_of(kind)))
    if "." in group and group not in table.groups():
        return not f".{group}".endswith(_UNDER_FILE_GROUPS)
    return not is_unservable(api_version, kind)


def is_unservable(api_version: str, kind: str) -> bool:
    """Like `skaffold/v4` or `cert-manager/v1`: not built in, and without the dot that a CRD's group must have."""
    group = api_version.rpartition("/")[0]
    is_builtin = group in (*table.groups(), "extensions") if group else api_version == "v1"
    return "." not in group and not is_builtin and not table.versions_of(kind)
