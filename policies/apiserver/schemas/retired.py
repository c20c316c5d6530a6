"""The API versions that went before Kubernetes 1.29, which the table therefore lacks."""

from functools import cache

_WORKLOADS = "Deployment DaemonSet ReplicaSet StatefulSet ControllerRevision"
_ROLES = "Role ClusterRole RoleBinding ClusterRoleBinding"
_REVIEWS = "SubjectAccessReview LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"
_FLOW = "FlowSchema PriorityLevelConfiguration"
# The first version without it, the apiVersion, and its kinds.
_REMOVED = f"""
16 extensions/v1beta1 Deployment DaemonSet ReplicaSet NetworkPolicy PodSecurityPolicy
16 apps/v1beta1 Deployment StatefulSet ControllerRevision
16 apps/v1beta2 {_WORKLOADS}
20 settings.k8s.io/v1alpha1 PodPreset
21 batch/v2alpha1 CronJob
22 extensions/v1beta1 Ingress
22 networking.k8s.io/v1beta1 Ingress IngressClass
22 admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration ValidatingWebhookConfiguration
22 apiextensions.k8s.io/v1beta1 CustomResourceDefinition
22 apiregistration.k8s.io/v1beta1 APIService
22 authentication.k8s.io/v1beta1 TokenReview
22 authorization.k8s.io/v1beta1 {_REVIEWS}
22 certificates.k8s.io/v1beta1 CertificateSigningRequest
22 coordination.k8s.io/v1beta1 Lease
22 rbac.authorization.k8s.io/v1beta1 {_ROLES}
22 scheduling.k8s.io/v1beta1 PriorityClass
22 storage.k8s.io/v1beta1 CSIDriver CSINode StorageClass VolumeAttachment
23 rbac.authorization.k8s.io/v1alpha1 {_ROLES}
23 scheduling.k8s.io/v1alpha1 PriorityClass
24 node.k8s.io/v1alpha1 RuntimeClass
25 autoscaling/v2beta1 HorizontalPodAutoscaler
25 batch/v1beta1 CronJob
25 discovery.k8s.io/v1beta1 EndpointSlice
25 events.k8s.io/v1beta1 Event
25 node.k8s.io/v1beta1 RuntimeClass
25 policy/v1beta1 PodDisruptionBudget PodSecurityPolicy
26 autoscaling/v2beta2 HorizontalPodAutoscaler
26 flowcontrol.apiserver.k8s.io/v1beta1 {_FLOW}
27 storage.k8s.io/v1beta1 CSIStorageCapacity
29 flowcontrol.apiserver.k8s.io/v1beta2 {_FLOW}
29 networking.k8s.io/v1alpha1 ClusterCIDR
"""
# What else must change with the apiVersion.
MIGRATIONS = {
    **dict.fromkeys(_WORKLOADS.split()[:4], "It needs a `spec.selector` that matches the template's labels."),
    "Ingress": "Each path needs a `pathType`, and a backend becomes `service: {name: NAME, port: {number: PORT}}`.",
    "HorizontalPodAutoscaler": "A metric's goal is written as `target: {type: Utilization, averageUtilization: 80}`.",
    "PodDisruptionBudget": "An empty selector now selects every Pod of the namespace.",
    "CustomResourceDefinition": "Each entry of `spec.versions` needs its own `schema.openAPIV3Schema`.",
    "MutatingWebhookConfiguration": "Each webhook needs `sideEffects` and `admissionReviewVersions`.",
    "ValidatingWebhookConfiguration": "Each webhook needs `sideEffects` and `admissionReviewVersions`.",
    "CertificateSigningRequest": "It needs `spec.signerName` and `spec.usages`.",
}
# For the kinds that have no later version.
SUCCESSORS = {
    "PodSecurityPolicy": "Remove it, and label the namespace with `pod-security.kubernetes.io/enforce`.",
    "PodPreset": "Remove it, and write its settings into the Pod templates.",
}


@cache
def removed_in() -> dict[tuple[str, str], int]:
    """By apiVersion and kind."""
    rows = map(str.split, _REMOVED.strip().splitlines())
    return {(api_version, kind): int(minor) for minor, api_version, *kinds in rows for kind in kinds}
