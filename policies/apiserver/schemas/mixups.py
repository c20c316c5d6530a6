"""Fields that are carried over from an older API, a sister kind or Compose, where no likeness of names leads on."""

_BACKEND = "Write the backend as `service: {name: NAME, port: {number: PORT}}`."
_TARGET = "Write `target: {type: Utilization, averageUtilization: PERCENT}`."
_AMOUNT = "Move it under `requests` or `limits`."
# By the struct's own name, and the field.
FIXES = {
    "IngressSpec.backend": "Write `defaultBackend`.",
    "IngressBackend.serviceName": _BACKEND,
    "IngressBackend.servicePort": _BACKEND,
    "HorizontalPodAutoscalerSpec.targetCPUUtilizationPercentage": "Write it under `metrics`, or use `autoscaling/v1`.",
    "HorizontalPodAutoscalerSpec.metrics": "Write the apiVersion `autoscaling/v2`.",
    "HorizontalPodAutoscalerSpec.behavior": "Write the apiVersion `autoscaling/v2`.",
    "ResourceMetricSource.targetAverageUtilization": _TARGET,
    "ResourceMetricSource.targetAverageValue": "Write `target: {type: AverageValue, averageValue: AMOUNT}`.",
    "CustomResourceDefinitionSpec.version": "Write it as the `name` of an entry of `versions`.",
    "CustomResourceDefinitionSpec.validation": "Write it as the `schema` of each entry of `versions`.",
    "DeploymentSpec.updateStrategy": "Write `strategy`.",
    "StatefulSetSpec.strategy": "Write `updateStrategy`.",
    "DaemonSetSpec.strategy": "Write `updateStrategy`.",
    "DaemonSetSpec.replicas": "Remove it: a DaemonSet runs one Pod on each node.",
    "DeploymentSpec.volumeClaimTemplates": "Use a StatefulSet, or a PersistentVolumeClaim that a volume names.",
    "ResourceRequirements.cpu": _AMOUNT,
    "ResourceRequirements.memory": _AMOUNT,
    "VolumeResourceRequirements.storage": "Move it under `requests`.",
    "Container.environment": "Write `env`.",
    "Container.entrypoint": "Write `command`.",
    "Container.cmd": "Write `args`, or `command` to replace the image's entrypoint too.",
    "ContainerPort.port": "Write `containerPort`.",
    "ServicePort.containerPort": "Write `targetPort`.",
    "SecretVolumeSource.name": "Write `secretName`.",
    "PersistentVolumeClaimVolumeSource.name": "Write `claimName`.",
    "ConfigMapVolumeSource.configMapName": "Write `name`.",
    **dict.fromkeys(("SecretKeySelector.secretName", "SecretEnvSource.secretName"), "Write `name`."),
    "ConfigMap.stringData": "Write `data`.",
}
# For a name that is like no field at all, and so is probably the writer's own.
OWN_NAMES = {
    "LabelSelector": "If it is a label, move it under `matchLabels`.",
    "ObjectMeta": "If it is a label or an annotation, move it under `labels` or `annotations`.",
    "EnvVar": "Write a variable as `name: NAME`, and `value: TEXT` under it.",
    "ConfigMap": "If it is a setting, indent it under `data`.",
    "Secret": "If it is a key, indent it under `data` or `stringData`.",
}
