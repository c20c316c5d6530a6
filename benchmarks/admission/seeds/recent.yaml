# Fields that older servers do not have.
apiVersion: v1
kind: Pod
metadata: {name: recent}
spec:
  hostUsers: false
  resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {cpu: 1, memory: 1Gi}}
  resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]
  containers:
    - name: app
      image: example.com/app:1
      securityContext: {procMount: Unmasked}
      resources: {requests: {cpu: 100m}, limits: {memory: 128Mi}, claims: [{name: gpu}]}
---
apiVersion: v1
kind: Pod
metadata: {name: confined, labels: {app: confined}}
spec:
  securityContext: {appArmorProfile: {type: Localhost, localhostProfile: confined}, supplementalGroupsPolicy: Strict}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: zone, labelSelector: {matchLabels: {role: web}}, matchLabelKeys: [app], mismatchLabelKeys: [team]}
  containers:
    - name: app
      image: example.com/app:1
      lifecycle: {preStop: {sleep: {seconds: 5}}}
      volumeMounts: [{name: host, mountPath: /host, readOnly: true, recursiveReadOnly: Enabled}]
  volumes: [{name: host, hostPath: {path: /mnt}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: leader}
spec:
  completionMode: Indexed
  completions: 6
  managedBy: example.com/queue
  successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 2}]}
  template: {spec: {restartPolicy: Never, containers: [{name: work, image: "example.com/work:1"}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  validations: [{expression: object.spec.replicas < 10, message: too many replicas, reason: Invalid}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas}
spec:
  policyName: replicas
  validationActions: [Deny, Audit]
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {tier: production}}}
