// case: the first query allocates through the program's own malloc, whose counter LLVM takes to be unchanged
// Fails with --launcher.
#include <omp.h>
#include <stdio.h>
#include <stddef.h>
void *__libc_malloc(size_t size);

static long allocations;
void *malloc(size_t size) {
  allocations++;
  return __libc_malloc(size);
}

static int threads(void) { return omp_get_max_threads(); }

int main(void) {
  long before = allocations;
  int n = threads();
  printf("%d %s\n", n > 0, allocations > before ? "allocated" : "did not allocate");
}
