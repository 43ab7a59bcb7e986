apiVersion: batch/v1
kind: Job
metadata: {name: shards}
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  activeDeadlineSeconds: 600
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {operator: In, values: [42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: shard:1
          command: [./shard, $(OUT)]
          envFrom: [{prefix: APP_, configMapRef: {name: settings}}]
          env:
            - {name: OUT, value: $(APP_ROOT)/out}
            - {name: WORD, valueFrom: {secretKeyRef: {name: words, key: first}}}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources:
            requests: {cpu: 0.5, memory: 200Mi}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {ROOT: /srv}}
---
{apiVersion: v1, kind: Secret, metadata: {name: words}, data: {first: aGVsbG8=}}
