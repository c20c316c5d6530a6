# Valid objects that lean on defaults, empty values and other spellings.
apiVersion: v1
kind: Pod
metadata: {name: a, labels: {empty: "", gone: null}, annotations: {note: null}, creationTimestamp: null}
spec:
  automountServiceAccountToken: false
  serviceAccount: default
  hostNetwork: true
  hostPID: false
  terminationGracePeriodSeconds: 0
  nodeSelector: {}
  initContainers: [{name: first, image: "example.com:5000/first", resources: {limits: {cpu: 0.5}}}]
  containers:
    - name: app
      image: app:latest
      args: [run, ""]
      ports: [{containerPort: 80.0}, {containerPort: 53, protocol: UDP, hostPort: 0}]
      env:
        - {name: A, value: ""}
        - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      resources: {limits: {cpu: 1000m, memory: 1.5Gi}, requests: {cpu: 0.0001}}
      securityContext: {runAsUser: 0, privileged: false, capabilities: {drop: []}}
      livenessProbe: {httpGet: {port: http}, timeoutSeconds: 0}
      readinessProbe: {grpc: {port: 80}}
    - {name: pinned, image: "app@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
    - {name: odd, image: Not/AnImage}
  volumes:
    - {name: bare}
    - {name: settings, configMap: {name: a, optional: false}}
    - {name: host, hostPath: {path: /tmp}}
    - {name: token, projected: {defaultMode: 0400, sources: [{serviceAccountToken: {path: token}}]}}
    - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}}}
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  replicas: 0
  paused: false
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:1", resources: {limits: {cpu: 1}}}]}}
status: {replicas: 3}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1e9}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a}
spec:
  selector: {matchExpressions: [{key: app, operator: Exists}]}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: a}
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a}
spec:
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed, labels: {own: label}}
spec:
  completionMode: Indexed
  completions: 2
  backoffLimitPerIndex: 0
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: b}]}
---
apiVersion: v1
kind: Service
metadata: {name: b}
spec: {type: ExternalName, externalName: example.com, sessionAffinityConfig: {}}
---
apiVersion: v1
kind: Secret
metadata: {name: a}
data: {one: "b25l\n", two: dHdv, none: ""}
stringData: {two: zwei, three: drei}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: a}
spec: {egress: [{ports: [{port: 53}], to: [{namespaceSelector: {}}]}], ingress: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: a}
spec: {maxUnavailable: 0, selector: {}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: a}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  resources: {requests: {storage: 0.5Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: b}
---
apiVersion: v1
kind: LimitRange
metadata: {name: a}
spec: {limits: [{type: Container, max: {cpu: 2}, min: {cpu: 10m, memory: 1Mi}}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: a}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: a}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: Group, name: a}, {kind: ServiceAccount, name: a, namespace: a, apiGroup: ""}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: a}
provisioner: example.com/disk
allowVolumeExpansion: false
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: a}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: a}
spec: {policyName: a, validationActions: [Deny], matchResources: {}}
