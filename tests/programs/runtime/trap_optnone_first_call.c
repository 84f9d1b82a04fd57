// case: fast instruction selection drops an unused call that is declared to only read
// env: OMP_NUM_THREADS=3
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) int share(int items) { return items / omp_get_max_threads(); }
int half_share(int items) { return share(items / 2); }

__attribute__((optnone, noinline)) static void start_runtime(void) { omp_get_max_threads(); }

int main(void) {
  start_runtime();
  setenv("OMP_NUM_THREADS", "1", 1);
  printf("%d\n", half_share(120));
}
