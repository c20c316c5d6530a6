# Every container has a CPU and a memory limit, or its Pod has.
# Only Pods are matched, since a LimitRange gives its defaults to them and not to their workloads.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: infragate-limits
  annotations:
    infragate/fix: Set `resources.limits.cpu` and `resources.limits.memory`, or give the namespace a LimitRange.
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    - name: needed
      expression: >-
        ['cpu', 'memory'].filter(resource, !object.spec.?resources.limits[?resource].hasValue())
    - name: unlimited
      expression: >-
        (object.spec.?initContainers.orValue([]) + object.spec.containers).filter(c,
        variables.needed.exists(resource, !c.?resources.limits[?resource].hasValue()))
  validations:
    - expression: size(variables.unlimited) == 0
      message: a container lacks a CPU or a memory limit
      messageExpression: >-
        variables.unlimited.map(c, 'container ' + c.name + ' has no ' +
        variables.needed.filter(resource, !c.?resources.limits[?resource].hasValue()).join(' or ') + ' limit').join('; ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: infragate-limits
spec:
  policyName: infragate-limits
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
