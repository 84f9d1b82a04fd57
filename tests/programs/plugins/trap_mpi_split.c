// case: each communicator has its own rank, and a freed handle comes back with another meaning
// flags: --model mpi
// package: mpich
// launcher: mpiexec.mpich -n 2
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int world, reversed, pair, alone = -1, single = -1;
  MPI_Comm comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world);

  MPI_Comm_split(MPI_COMM_WORLD, 0, -world, &comm);
  MPI_Comm handle = comm;
  MPI_Comm_rank(MPI_COMM_WORLD, &world);
  MPI_Comm_rank(handle, &reversed);
  MPI_Comm_size(handle, &pair);
  MPI_Comm_free(&comm);

  MPI_Comm_split(MPI_COMM_WORLD, world, 0, &comm);
  // Without a reused handle the program would test nothing.
  if (comm != handle)
    return 1;
  MPI_Comm_rank(handle, &alone);
  MPI_Comm_size(handle, &single);
  if (world == 0)
    printf("%d %d %d %d\n", reversed, pair, alone, single);
  MPI_Finalize();
}
