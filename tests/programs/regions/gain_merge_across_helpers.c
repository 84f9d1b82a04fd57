// case: regions share a team across two levels of helpers, one of which may skip its region
// env: OMP_NUM_THREADS=1
// env: OMP_NUM_THREADS=3
// calls-after: __kmpc_fork_call <= 1
#include <stdio.h>
static long first[64], second[64];

static void mirror(long *to, const long *from, int count, int bias) {
#pragma omp parallel for
  for (int i = 0; i < count; i++) to[i] = 2 * from[count - 1 - i] + bias * i;
}

static void bump(long *cells, int count) {
  if (count > 0) {
#pragma omp parallel for
    for (int i = 0; i < count; i++) cells[i]++;
  }
}

static void both_ways(int count) {
  mirror(second, first, count, 1);
  mirror(first, second, count, 3);
}

int main(int argc, char **argv) {
  int count = 63 + argc;
  both_ways(count);
  bump(first, count - 64);
  bump(first, count - 30);
  both_ways(count - 1);
  printf("%ld %ld %ld\n", first[0], first[40], second[62]);
}
