// case: LLVM's fast instruction selector drops an unused call that only reads, though it starts the runtime
// env: OMP_NUM_THREADS=3
// Fails with --launcher.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((optnone, noinline)) static void start_runtime(void) { (void)omp_get_max_threads(); }

int main(void) {
  start_runtime();
  setenv("OMP_NUM_THREADS", "1", 1); // for child processes only
  int team = 0;
#pragma omp parallel reduction(+ : team)
  team++;
  printf("%d\n", team);
}
