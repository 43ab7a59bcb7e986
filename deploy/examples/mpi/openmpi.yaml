# mpicc.openmpi pi.c -o pi && rota run openmpi.yaml
framework: openmpi
replicas: 2
command: [mpirun, ./pi]
