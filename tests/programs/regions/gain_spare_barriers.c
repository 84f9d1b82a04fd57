// case: of the four barriers in a time loop, the two that order nothing go
// calls-after: __kmpc_barrier <= 2
// env: OMP_NUM_THREADS=2
// env: OMP_NUM_THREADS=3
#include <stdio.h>

enum { N = 64 };
static long left[N + 2], right[N + 2], next_left[N + 2], next_right[N + 2];

#define MIX(to, from) for (int i = 1; i <= N; i++) to[i] = (from[i - 1] + 3 * from[i + 1] + i) % 1009

int main(void) {
#pragma omp parallel
  for (int step = 0; step < 200; step++) {
#pragma omp for
    MIX(next_left, left);
#pragma omp for
    MIX(next_right, right);
#pragma omp for
    MIX(left, next_left);
#pragma omp for
    MIX(right, next_right);
  }
  long sum = 0;
  for (int i = 1; i <= N; i++) sum += i * left[i] + right[i];
  printf("%ld\n", sum);
}
