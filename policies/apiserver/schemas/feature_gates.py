"""Fields that the server knows, and drops without a word while their feature gate is off."""

from functools import cache
from typing import NamedTuple

# Each gate, the last version whose server has it off by default, and its fields. No server after 1.34 could be asked,
# so later ones are taken to keep every field.
_GATES = """
PodLifecycleSleepAction 29 LifecycleHandler.sleep
JobSuccessPolicy 30 JobSpec.successPolicy
MatchLabelKeysInPodAffinity 30 PodAffinityTerm.matchLabelKeys PodAffinityTerm.mismatchLabelKeys
RecursiveReadOnlyMounts 30 VolumeMount.recursiveReadOnly
ServiceTrafficDistribution 30 ServiceSpec.trafficDistribution
JobManagedBy 31 JobSpec.managedBy
InPlacePodVerticalScaling 32 Container.resizePolicy
ProcMountType 32 SecurityContext.procMount
SELinuxChangePolicy 32 PodSecurityContext.seLinuxChangePolicy
SupplementalGroupsPolicy 32 PodSecurityContext.supplementalGroupsPolicy
UserNamespacesSupport 32 PodSpec.hostUsers
DynamicResourceAllocation 33 PodSpec.resourceClaims ResourceRequirements.claims
PodLevelResources 33 PodSpec.resources
VolumeAttributesClass 33 PersistentVolumeClaimSpec.volumeAttributesClassName
ClusterTrustBundleProjection 34 VolumeProjection.clusterTrustBundle
ContainerRestartRules 34 Container.restartPolicyRules
ContainerStopSignals 34 Lifecycle.stopSignal
CrossNamespaceVolumeDataSource 34 TypedObjectReference.namespace
EnvFiles 34 EnvVarSource.fileKeyRef
HostnameOverride 34 PodSpec.hostnameOverride
HPAConfigurableTolerance 34 HPAScalingRules.tolerance
ImageVolume 34 Volume.image
MaxUnavailableStatefulSet 34 RollingUpdateStatefulSetStrategy.maxUnavailable
PodCertificateRequest 34 VolumeProjection.podCertificate
"""


class Gate(NamedTuple):
    name: str
    off_until: int


@cache
def gates() -> dict[str, Gate]:
    """By the struct's own name and the field: `PodSpec.hostUsers`."""
    rows = map(str.split, _GATES.strip().splitlines())
    return {field: Gate(name, int(minor)) for name, minor, *fields in rows for field in fields}


@cache
def first_on(name: str) -> int:
    """The first version that has a gate on by default."""
    return next(gate.off_until + 1 for gate in gates().values() if gate.name == name)
