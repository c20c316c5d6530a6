apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: shop
  labels: {app.kubernetes.io/name: orders, tier: backend}
  annotations: {example.com/Owner: the shop team}
spec:
  replicas: 3
  minReadySeconds: 10
  progressDeadlineSeconds: 300
  revisionHistoryLimit: 5
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders, version: v1.2}, annotations: {prometheus.io/port: "8080"}}
    spec:
      serviceAccountName: orders
      terminationGracePeriodSeconds: 45
      imagePullSecrets: [{name: registry}]
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - {name: migrate, image: "example.com/orders:1.2", command: [migrate], volumeMounts: [{name: tmp, mountPath: /tmp}]}
      containers:
        - name: app
          image: example.com/orders:1.2
          imagePullPolicy: IfNotPresent
          args: [--port, "8080"]
          ports: [{name: http, containerPort: 8080, protocol: TCP}, {name: metrics, containerPort: 9090}]
          env:
            - {name: LOG_LEVEL, value: info}
            - {name: DSN, valueFrom: {secretKeyRef: {name: orders, key: host}}}
            - {name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mode, optional: true}}}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: APP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['app']"}}}
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          envFrom: [{configMapRef: {name: settings}}, {prefix: DB_, secretRef: {name: database}}]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 1, memory: 512Mi, ephemeral-storage: 1Gi}}
          readinessProbe:
            httpGet: {path: /ready, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: ready}]}
            periodSeconds: 5
            successThreshold: 2
          livenessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 10, timeoutSeconds: 2, failureThreshold: 3}
          startupProbe: {exec: {command: [cat, /tmp/up]}, successThreshold: 1, terminationGracePeriodSeconds: 5}
          lifecycle: {postStart: {httpGet: {path: /warm, port: 8080}}, preStop: {exec: {command: [sleep, "5"]}}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/orders/app.ini, subPath: app.ini, readOnly: true}
            - {name: tls, mountPath: /etc/tls}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
        - {name: settings, configMap: {name: settings, items: [{key: app.ini, path: app.ini, mode: 288}]}}
        - {name: tls, secret: {secretName: orders-tls, defaultMode: 256}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search.v2, finalizers: [example.com/cleanup]}
spec:
  strategy: {type: Recreate}
  selector: {matchExpressions: [{key: app, operator: In, values: [search]}, {key: canary, operator: DoesNotExist}]}
  template:
    metadata: {labels: {app: search}}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      priorityClassName: important
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: cores, operator: Gt, values: ["4"]}]
              - matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchExpressions: [{key: example.com/ssd, operator: Exists}]}}
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: topology.kubernetes.io/zone, namespaces: [shop], labelSelector: {matchLabels: {app: cache}}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: search}}}
      tolerations:
        - {key: dedicated, operator: Equal, value: search, effect: NoSchedule}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
      topologySpreadConstraints:
        - maxSkew: 1
          minDomains: 2
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector: {matchLabels: {app: search}}
      initContainers:
        - {name: proxy, image: "example.com/proxy:2", restartPolicy: Always, readinessProbe: {grpc: {port: 9000}}}
      containers:
        - name: search
          image: example.com/search:2
          terminationMessagePolicy: FallbackToLogsOnError
          resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]
          resources:
            requests: {memory: 1Gi, nvidia.com/gpu: 1}
            limits: {memory: 2Gi, nvidia.com/gpu: 1, hugepages-2Mi: 100Mi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres, namespace: shop}
spec:
  serviceName: postgres
  replicas: 2
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Delete}
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      securityContext: {fsGroup: 999, fsGroupChangePolicy: OnRootMismatch, supplementalGroups: [5]}
      containers:
        - name: postgres
          image: postgres:16
          ports: [{name: sql, containerPort: 5432}]
          volumeMounts: [{name: data, mountPath: /data}, {name: run, mountPath: /run}]
      volumes: [{name: run, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: postgres}}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
      annotations: {container.apparmor.security.beta.kubernetes.io/agent: unconfined}
    spec:
      hostNetwork: true
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      tolerations: [{operator: Exists}]
      containers:
        - name: agent
          image: example.com/agent:3
          ports: [{containerPort: 8125, hostPort: 8125, protocol: UDP}]
          securityContext: {privileged: true, runAsUser: 0, seLinuxOptions: {type: spc_t}}
          volumeMounts: [{name: logs, mountPath: /var/log, mountPropagation: Bidirectional}]
      volumes: [{name: logs, hostPath: {path: /var/log, type: Directory}}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: cache
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: cache, uid: 7c9e6679, controller: true}]
spec:
  selector: {matchLabels: {app: cache}}
  template: {metadata: {labels: {app: cache}}, spec: {containers: [{name: redis, image: "redis:7"}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy}
spec:
  replicas: 1
  selector: {app: legacy}
  template:
    metadata: {labels: {app: legacy}}
    spec:
      os: {name: windows}
      containers: [{name: iis, image: "example.com/iis:1", securityContext: {windowsOptions: {runAsUserName: web}}}]
---
apiVersion: v1
kind: Pod
metadata:
  generateName: tools-
  annotations: {controller.kubernetes.io/pod-deletion-cost: "10"}
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 600
  hostname: tools
  subdomain: internal
  os: {name: linux}
  shareProcessNamespace: true
  hostAliases: [{ip: 10.1.2.3, hostnames: [db.internal]}]
  dnsPolicy: None
  dnsConfig: {nameservers: [10.0.0.10], searches: [shop.svc.cluster.local], options: [{name: ndots, value: "2"}]}
  readinessGates: [{conditionType: example.com/ready}]
  schedulingGates: [{name: example.com/quota}]
  securityContext:
    sysctls: [{name: net.core.somaxconn, value: "1024"}]
    seccompProfile: {type: Localhost, localhostProfile: profiles/tools.json}
  containers:
    - name: shell
      image: busybox:1.36
      ports: [{containerPort: 80, hostPort: 8080}]
      volumeMounts: [{name: all, mountPath: /all}, {name: share, mountPath: /share, subPathExpr: logs/today}]
      volumeDevices: [{name: disk, devicePath: /dev/xvda}]
    - {name: idle, image: "busybox:1.36", ports: [{containerPort: 81, hostPort: 8081}]}
  volumes:
    - {name: disk, persistentVolumeClaim: {claimName: disk}}
    - {name: share, nfs: {server: nfs.internal, path: /exports}}
    - {name: vault, csi: {driver: secrets-store.csi.k8s.io, nodePublishSecretRef: {name: vault}}}
    - {name: cloud, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
    - name: scratch
      ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
    - name: about
      downwardAPI:
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
          - {path: cpu, resourceFieldRef: {containerName: shell, resource: requests.cpu, divisor: 1m}}
    - name: all
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 3600}
          - configMap: {name: ca, items: [{key: ca.crt, path: ca.crt}]}
          - secret: {name: login, items: [{key: username, path: login/user}]}
