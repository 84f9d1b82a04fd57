// case: libomp reports a final task only once a region has run, in this function or in a callee
// also-with: --icv-semantics runtime
#include <omp.h>
#include <stdio.h>

__attribute__((weak)) void first_region(void) {
#pragma omp parallel num_threads(2)
  fflush(stdout);
}

int main(void) {
#pragma omp task if (0) final(1)
  {
    int before = omp_in_final();
    first_region();
    int after_call = omp_in_final();
#pragma omp parallel num_threads(2)
    fflush(stdout);
    printf("%d %d %d\n", before, after_call, omp_in_final());
  }
}
