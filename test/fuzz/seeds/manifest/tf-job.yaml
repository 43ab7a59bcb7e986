apiVersion: v1
kind: List
items:
  - apiVersion: kubeflow.org/v1
    kind: TFJob
    metadata: {name: fit}
    spec:
      successPolicy: AllWorkers
      tfReplicaSpecs:
        PS: &role
          replicas: 1
          template:
            spec:
              containers: [{name: tensorflow, command: [./fit]}]
        Worker: *role
