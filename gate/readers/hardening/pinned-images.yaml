# Every image has a digest, or a tag other than `latest`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: infragate-pinned-images
  annotations:
    infragate/fix: Give the image a version tag or a digest.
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
    - name: unpinned
      expression: >-
        variables.containers.filter(c, has(c.image) && !c.image.contains('@') &&
        (c.image.endsWith(':latest') || c.image.lastIndexOf(':') <= c.image.lastIndexOf('/')))
  validations:
    - expression: size(variables.unpinned) == 0
      message: an image has no tag, or the tag latest
      messageExpression: >-
        'the image of container ' + variables.unpinned.map(c, string(c.name)).join(', ') +
        ' has no tag, or the tag latest'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: infragate-pinned-images
spec:
  policyName: infragate-pinned-images
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system]
