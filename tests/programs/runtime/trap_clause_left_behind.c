// case: a region that the optimizer empties but keeps is deleted by LLVM, and its num_threads reaches the next region
// also-with: --icv-semantics runtime
// env: OMP_NUM_THREADS=2
#include <omp.h>
#include <stdio.h>
int opaque_int(int x);

static const int tracing = 0;

int main(void) {
#pragma omp parallel num_threads(5)
  {
    int me = omp_get_thread_num();
    if (tracing)
      printf("thread %d is up\n", me);
  }
  int team = 0;
#pragma omp parallel reduction(+ : team)
  team++;
  printf("%d\n", team);

  team = 0;
#pragma omp parallel num_threads(3) if (opaque_int(1)) reduction(+ : team)
  team++;
  printf("%d\n", team);
}
