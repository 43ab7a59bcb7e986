// Integrates 4 / (1 + x * x) from 0 to 1, with each rank taking a share of the slices.

#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const int slices = 1000000;
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  double share = 0, pi = 0;
  for (int slice = rank; slice < slices; slice += ranks) {
    const double x = (slice + 0.5) / slices;
    share += 4 / (1 + x * x) / slices;
  }
  MPI_Reduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("pi is %.8f, from %d ranks\n", pi, ranks);
  }
  return MPI_Finalize();
}
