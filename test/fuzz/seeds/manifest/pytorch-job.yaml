apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: tune
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  nprocPerNode: "2"
  elasticPolicy:
    minReplicas: 1
    maxReplicas: 4
    rdzvBackend: c10d
    rdzvConf: [{key: timeout, value: "60"}]
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: ExitCode
      template:
        metadata:
          annotations: {team: a}
        spec:
          nodeSelector: {zone: west}
          hostNetwork: true
          terminationGracePeriodSeconds: 20
          imagePullSecrets: [{name: registry}]
          tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]
          securityContext: {runAsUser: 1000}
          initContainers:
            - {name: fetch, image: tools:1, resources: {requests: {cpu: 2}}}
          containers:
            - name: pytorch
              image: tuner:1
              workingDir: /work
              command: [torchrun, tune.py]
              ports: [{name: pytorchjob-port, containerPort: 23456}]
              volumeMounts:
                - {name: sets, mountPath: /data, subPath: a, readOnly: true}
                - {name: host, mountPath: /host}
                - {name: share, mountPath: /share}
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - {name: sets, persistentVolumeClaim: {claimName: sets}}
            - {name: host, hostPath: {path: /mnt/host}}
            - {name: share, nfs: {server: files, path: /export}}
            - {name: shm, emptyDir: {medium: Memory}}
