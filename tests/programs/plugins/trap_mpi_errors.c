// case: a failed query stores nothing, and an error handler can change another runtime's state
// flags: --model mpi
// package: mpich
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
int opaque_int(int x);

static void on_error(MPI_Comm *comm, int *code, ...) { omp_set_num_threads(7); }

int main(int argc, char **argv) {
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Comm invalid = opaque_int(MPI_COMM_NULL);

  int first = -1, second = -2;
  int first_failed = MPI_Comm_rank(invalid, &first) != MPI_SUCCESS;
  int second_failed = MPI_Comm_rank(invalid, &second) != MPI_SUCCESS;
  printf("%d %d %d %d\n", first_failed, first, second_failed, second);

  omp_set_num_threads(2);
  MPI_Barrier(invalid);
  printf("%d\n", omp_get_max_threads());
  MPI_Finalize();
}
