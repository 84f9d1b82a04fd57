// case: the large frame of one region is gone before the next region calls a function with another
// env: OMP_NUM_THREADS=2 OMP_STACKSIZE=1M
#include <stdio.h>
enum { SIZE = 600000 };
static int sum;

static int fill(void) {
  volatile char buffer[SIZE];
  for (int i = 0; i < SIZE; i += 500) buffer[i] = i % 7;
  return buffer[1000];
}

__attribute__((noinline)) static int fill_apart(void) { return fill(); }

int main(void) {
#pragma omp parallel reduction(+ : sum)
  sum += fill();
#pragma omp parallel reduction(+ : sum)
  sum += fill_apart();
  printf("%d\n", sum);
}
