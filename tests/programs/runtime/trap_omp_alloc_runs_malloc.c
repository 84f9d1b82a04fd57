// case: omp_alloc calls the program's own malloc, which may call a setter as it may when called directly
#include <omp.h>
#include <stddef.h>
#include <stdio.h>
void *__libc_malloc(size_t size);

void *malloc(size_t size) {
  if (size >= 1 << 24)
    omp_set_dynamic(1); // memory is getting short
  return __libc_malloc(size);
}

int main(void) {
  omp_set_dynamic(0);
  void *block = omp_alloc(1 << 24, omp_default_mem_alloc);
  int dynamic = omp_get_dynamic();
  printf("%d %d\n", block != NULL, dynamic);
}
