command: make
kubernetes:
mpi:
array: 1-3
