// case: serial code uses shared memory on the side of the barrier whose region leaves that memory alone
// env: OMP_NUM_THREADS=1
// env: OMP_NUM_THREADS=3
// calls-after: __kmpc_fork_call <= 1
#include <stdio.h>
int cells[64], other[64], bias, last;

int main(int argc, char **argv) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) cells[i] = i * i;
  bias = argc + 4;
  last = cells[63];
#pragma omp parallel for
  for (int i = 0; i < 64; i++) other[i] = cells[63 - i] + bias;
  printf("%d %d %d\n", other[0], other[63], last);
}
