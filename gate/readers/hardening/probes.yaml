# Every container that is meant to keep running has a readiness and a liveness probe.
# Jobs, Pods that run once and init containers need none.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: infragate-probes
  annotations:
    infragate/fix: Add a `readinessProbe` and a `livenessProbe` to the container.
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
  variables:
    - name: pod
      expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"
    - name: unprobed
      expression: variables.pod.?containers.orValue([]).filter(c, !has(c.readinessProbe) || !has(c.livenessProbe))
  validations:
    - expression: variables.pod.restartPolicy != 'Always' || size(variables.unprobed) == 0
      message: a container lacks a readiness or a liveness probe
      messageExpression: >-
        variables.unprobed.map(c, 'container ' + c.name + ' has no ' +
        (has(c.readinessProbe) ? 'liveness' : has(c.livenessProbe) ? 'readiness' : 'readiness or liveness') +
        ' probe').join('; ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: infragate-probes
spec:
  policyName: infragate-probes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
