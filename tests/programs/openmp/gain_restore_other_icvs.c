// case: whatever a getter gave can be put back exactly, so save, set and restore disappears
// gains-with: --icv-semantics runtime
// calls-after: omp_set_dynamic <= 0
// calls-after: omp_set_max_active_levels <= 0
// calls-after: omp_set_default_device <= 0
// calls-after: omp_set_default_allocator <= 0
#include <omp.h>
void show(int x);

int work(int n) {
  int dynamic = omp_get_dynamic(), levels = omp_get_max_active_levels();
  int device = omp_get_default_device();
  omp_allocator_handle_t allocator = omp_get_default_allocator();
  omp_set_dynamic(1);
  omp_set_max_active_levels(2);
  omp_set_default_device(3);
  omp_set_default_allocator(omp_const_mem_alloc);
  n *= 3;
  omp_set_default_allocator(allocator);
  omp_set_default_device(device);
  omp_set_max_active_levels(levels);
  omp_set_dynamic(dynamic);
  return n;
}

int main(void) {
  show(work(2));
  show(omp_get_dynamic() + omp_get_max_active_levels() + omp_get_default_device());
}
