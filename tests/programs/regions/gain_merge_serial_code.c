// case: a team runs the serial code between its regions, with variables that change and a region that may be skipped
// env: OMP_NUM_THREADS=1
// env: OMP_NUM_THREADS=3
// calls-after: __kmpc_fork_call <= 1
#include <stdio.h>
static double cells[64], other[64];

int main(int argc, char **argv) {
  int count = 63 + argc, shift = argc;
  double scale = 0.5;
#pragma omp parallel for
  for (int i = 0; i < count; i++) cells[i] = i * scale + shift;
  scale *= 3;
  shift += 4;
  if (argc > 3) {
    shift *= 2;
#pragma omp parallel for
    for (int i = 0; i < count; i++) cells[i] = -shift;
  }
  count -= 2;
#pragma omp parallel for
  for (int i = 0; i < count; i++) other[i] = cells[count - i] * scale + shift;
  printf("%g %g %g %d %d %g\n", other[0], other[61], other[62], count, shift, scale);
}
