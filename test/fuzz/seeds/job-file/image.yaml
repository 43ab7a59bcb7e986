image: trainer:1
framework: pytorch
pytorch:
  procsPerNode: 2
  elastic: {minReplicas: 1, maxReplicas: 3, conf: {timeout: 60}}
replicas: 2
command: [torchrun, train.py]
kubernetes:
  tolerations: ["team=a:NoSchedule"]
  runAsUser: 1000
  minResources: {cpu: 2}
podTemplate:
  spec:
    volumes: [{name: cache, emptyDir: {sizeLimit: 1Gi}}]
    containers: [{volumeMounts: [{name: cache, mountPath: /cache, readOnly: yes}]}]
