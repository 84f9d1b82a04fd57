// case: libomp does not restore the default allocator after a nested one-thread region
// also-with: --icv-semantics runtime
#include <omp.h>
void opaque_nop(void);
void show(int x);

int main(void) {
#pragma omp parallel if (0)
  {
    omp_set_default_allocator(omp_const_mem_alloc);
#pragma omp parallel if (0)
    opaque_nop();
    show(omp_get_default_allocator());
    omp_set_default_allocator(omp_const_mem_alloc);
#pragma omp parallel num_threads(1)
    opaque_nop();
    show(omp_get_default_allocator());
  }
}
