# Submit it from this directory: rota submit job.yaml
name: digits
replicas: 2
command: [/usr/bin/python3, train.py]
resources: {cpu: 0.5}  # Both pods fit on a machine with one CPU.
retries: 2
timeLimit: 30m
env:
  GLOO_SOCKET_IFNAME: lo  # The pods share a machine, so nothing listens beyond it.
  OMP_NUM_THREADS: 1
  OPENBLAS_NUM_THREADS: 1
