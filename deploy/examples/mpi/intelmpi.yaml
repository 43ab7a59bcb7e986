# mpiicx pi.c -o pi && rota run intelmpi.yaml
framework: intelmpi
replicas: 2
command: [mpirun, ./pi]
