apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 3600
  template: {spec: {restartPolicy: OnFailure, containers: [{name: migrate, image: "example.com/orders:1.2"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards}
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 3
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: work, operator: In, values: [3, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template: {spec: {restartPolicy: Never, containers: [{name: work, image: "example.com/work:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: adopted}
spec:
  manualSelector: true
  selector: {matchLabels: {run: one}}
  template:
    metadata: {labels: {run: one}}
    spec: {restartPolicy: Never, containers: [{name: work, image: "example.com/work:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "*/15 1-5,20 * jan-oct MON"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 2
  jobTemplate:
    metadata: {labels: {app: report}}
    spec:
      backoffLimit: 1
      template: {spec: {restartPolicy: Never, containers: [{name: report, image: "example.com/report:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "@daily"
  suspend: false
  jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: dump, image: "postgres:16"}]}}}}
