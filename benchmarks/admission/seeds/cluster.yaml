apiVersion: v1
kind: Namespace
metadata:
  name: payments
  labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.29}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: everything}
spec:
  hard: {requests.cpu: 4, limits.memory: 8Gi, services: 5, count/jobs.batch: 10, requests.nvidia.com/gpu: 1}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: batch}
spec:
  hard: {pods: 10, cpu: 2}
  scopes: [Terminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [important]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds}
spec:
  limits:
    - type: Container
      min: {cpu: 10m}
      defaultRequest: {cpu: 100m, memory: 64Mi}
      default: {cpu: 500m, memory: 256Mi}
      max: {cpu: 2}
      maxLimitRequestRatio: {cpu: 10}
    - {type: Pod, max: {memory: 4Gi}}
    - {type: PersistentVolumeClaim, min: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-1}
spec:
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: local
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [node-1]}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteMany]
  csi: {driver: efs.csi.aws.com, volumeHandle: fs-1, nodePublishSecretRef: {name: efs, namespace: shop}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: ebs.csi.aws.com
parameters: {type: gp3}
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a, b]}]}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: background}
value: 1000
preemptionPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checker}
webhooks:
  - name: pods.checker.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig: {service: {name: checker, namespace: shop, path: /validate, port: 8443}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: injector}
webhooks:
  - name: all.injector.example.com
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    clientConfig: {url: "https://injector.example.com/inject"}
    objectSelector: {matchLabels: {inject: "true"}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*", pods/exec]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.storage.example.com}
spec:
  group: storage.example.com
  scope: Namespaced
  names: {plural: buckets, singular: bucket, kind: Bucket, shortNames: [bk]}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandboxed}
handler: runsc
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: legacy-1}
addressType: IPv4
endpoints: [{addresses: [192.0.2.20]}]
ports: [{name: sql, port: 5432}]
