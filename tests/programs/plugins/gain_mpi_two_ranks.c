// case: on two processes, queries share a call across messages and collectives
// flags: --model mpi
// package: mpich
// launcher: mpiexec.mpich -n 2
// calls-after: MPI_Comm_rank <= 1
// calls-after: MPI_Comm_size <= 1
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size, later_rank, later_size, last_rank, received, total;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int sent = 10 * rank + size;
  MPI_Sendrecv(&sent, 1, MPI_INT, 1 - rank, 0, &received, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Comm_rank(MPI_COMM_WORLD, &later_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &later_size);
  int mine = 100 * later_rank + later_size;
  MPI_Allreduce(&mine, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_rank(MPI_COMM_WORLD, &last_rank);
  if (last_rank == 0)
    printf("%d %d\n", received, total);
  MPI_Finalize();
}
