// case: deleting an attribute runs a callback, which gives a handle another meaning
// flags: --model mpi
// package: mpich
// launcher: mpiexec.mpich -n 2
#include <mpi.h>
#include <stdio.h>

static MPI_Comm group;
static int world;

static int regroup(MPI_Comm comm, int key, void *value, void *extra) {
  MPI_Comm_free(&group);
  return MPI_Comm_split(MPI_COMM_WORLD, world, 0, &group);
}

int main(int argc, char **argv) {
  int key, before, after;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world);
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &group);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, regroup, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);

  MPI_Comm handle = group;
  MPI_Comm_size(handle, &before);
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
  if (group != handle)
    return 1;
  MPI_Comm_size(handle, &after);
  if (world == 0)
    printf("%d %d\n", before, after);
  MPI_Finalize();
}
