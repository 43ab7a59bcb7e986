# The controller's image, as deploy/images/controller writes it. Required.
image: ""
imagePullSecrets: []  # Names.

# Rota's config file: queues, and under `kubernetes` the tools image and the pods' accounts.
config: {}

jobs:
  # Where the jobs' pods run. Empty: RELEASE-jobs. It cannot be the controller's own namespace.
  namespace: ""
  createNamespace: true
  # Lets Rota see all pods of the cluster, to know how much of each node others hold.
  watchOtherPods: true
  # Lets Rota write the PodGroups of these placements: volcano, scheduler-plugins.
  podGroups: []

# For the log and the jobs' output. It outlives the release.
volume:
  size: 20Gi
  storageClass: ""  # Empty: the cluster's default.
  existingClaim: ""

# The TLS port, for agents and for users with a credential.
remote:
  enabled: false
  port: 7450
  serviceType: ClusterIP
  annotations: {}

# How long a new controller waits for one that has died. An API outage of two thirds of it
# restarts the controller.
leaseSeconds: 15

extraArgs: []  # For rotad.
resources:
  requests: {cpu: 100m, memory: 256Mi}
podAnnotations: {}
nodeSelector: {}
tolerations:
  # Kubernetes would wait five minutes before it moves the controller off a dead node.
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
