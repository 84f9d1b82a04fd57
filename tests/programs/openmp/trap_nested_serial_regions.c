// case: libomp restores neither the default device nor the allocator after a nested one-thread region
// also-with: --icv-semantics runtime
#include <omp.h>
#include <stdio.h>

int main(void) {
  omp_set_default_allocator(omp_large_cap_mem_alloc);
#pragma omp parallel num_threads(1)
  {
    omp_set_default_device(3);
#pragma omp parallel if (0)
    omp_set_default_device(4);
    printf("%d\n", omp_get_default_device());
#pragma omp parallel num_threads(1)
    omp_set_default_device(5);
    printf("%d\n", omp_get_default_device());

    omp_set_default_allocator(omp_const_mem_alloc);
#pragma omp parallel if (0)
    puts("serialized");
    printf("%d\n", (int)omp_get_default_allocator());
    omp_set_default_allocator(omp_const_mem_alloc);
#pragma omp parallel num_threads(1)
    puts("forked");
    printf("%d\n", (int)omp_get_default_allocator());
  }
}
