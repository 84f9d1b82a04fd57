// case: a keyed query in a loop or a helper follows its key, and the memory that it stores to
// flags: --model mpi --model {here}/thread_specific.toml
// package: mpich
// launcher: mpiexec.mpich -n 2
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
int opaque_int(int x);

static int size_of(MPI_Comm comm) {
  int size;
  MPI_Comm_size(comm, &size);
  return size;
}

static long count(pthread_key_t key) { return (long)pthread_getspecific(key); }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size, digits = 0, rounds = opaque_int(4);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < rounds; i++) {
    MPI_Comm_size(i % 2 ? MPI_COMM_WORLD : MPI_COMM_SELF, &size);
    digits = 10 * digits + size;
  }
  for (int i = 0; i < rounds; i++) {
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    size += i;
    digits = 10 * digits + size;
  }
  int both = 10 * size_of(MPI_COMM_WORLD) + size_of(MPI_COMM_SELF);

  pthread_key_t even, odd;
  pthread_key_create(&even, NULL);
  pthread_key_create(&odd, NULL);
  for (int i = 0; i < rounds; i++) {
    pthread_key_t key = i % 2 ? odd : even;
    pthread_setspecific(key, (char *)pthread_getspecific(key) + i + 1);
  }
  if (rank == 0)
    printf("%d %d %ld %ld\n", digits, both, count(even), count(odd));
  MPI_Finalize();
}
