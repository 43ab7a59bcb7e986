# mpicc.mpich pi.c -o pi && rota run mpich.yaml
framework: mpich
replicas: 2
command: [mpirun, ./pi]
