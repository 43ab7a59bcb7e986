# Submit it from this directory: rota submit job.yaml
name: digits
framework: pytorch
replicas: 2
command: [/usr/bin/torchrun, train.py]
pytorch: {procsPerNode: 1}
resources: {cpu: 0.5}  # Both pods fit on a machine with one CPU.
retries: 2
timeLimit: 30m
env:
  OMP_NUM_THREADS: 1
  OPENBLAS_NUM_THREADS: 1
  # Debian 12's torchrun crashes on the default of these two. There is no rank 9, so they do nothing.
  PET_REDIRECTS: "9:1"
  PET_TEE: "9:1"
