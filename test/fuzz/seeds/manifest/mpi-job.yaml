apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {generateName: solve-, namespace: lab}
spec:
  mpiImplementation: Intel
  slotsPerWorker: 2
  sshAuthMountPath: /home/solver/.ssh
  runPolicy:
    backoffLimit: 2
    schedulingPolicy: {minAvailable: 2, queue: batch, minResources: {cpu: 3}}
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers:
            - {name: main, image: solver:1, command: [mpirun], args: [./solve]}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: main
              image: solver:1
              command: [/usr/sbin/sshd, -De]
              resources:
                limits: {cpu: 1500m, memory: 2G, nvidia.com/gpu: 1}
