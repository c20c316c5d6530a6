# No container may run as root: each has a user other than 0, or else `runAsNonRoot`, of its own or from its Pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: infragate-non-root
  annotations:
    infragate/fix: Set `runAsNonRoot` to true, or a `runAsUser` above 0, in the `securityContext`.
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets, daemonsets]
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [jobs]
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [cronjobs]
  variables:
    - name: pod
      expression: >-
        object.kind == 'Pod' ? object.spec
        : object.kind == 'CronJob' ? object.spec.jobTemplate.spec.template.spec
        : object.spec.template.spec
    - name: containers
      expression: variables.pod.?initContainers.orValue([]) + variables.pod.?containers.orValue([])
    - name: asRoot
      expression: >-
        variables.containers.filter(c,
        c.?securityContext.runAsUser.or(variables.pod.?securityContext.runAsUser).optMap(user, user == 0).orValue(
        c.?securityContext.runAsNonRoot.or(variables.pod.?securityContext.runAsNonRoot).orValue(false) == false))
  validations:
    - expression: size(variables.asRoot) == 0
      message: a container may run as root
      messageExpression: "'container ' + variables.asRoot.map(c, string(c.name)).join(', ') + ' may run as root'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: infragate-non-root
spec:
  policyName: infragate-non-root
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
