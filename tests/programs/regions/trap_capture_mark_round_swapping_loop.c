// case: a helper's parameter is unchanged only beside a restrict name, which lasts for one call
#include <stdio.h>
struct Grid { int *cells; int count; };
__attribute__((noinline)) static void describe(struct Grid *grid, int *cells, int count) {
  grid->cells = cells, grid->count = count;
}
static void step(int *restrict out, const int *in, int count) {
  int first = in[0], i = 0;
  struct Grid grid;
  describe(&grid, out, count);
  int *cells = grid.cells;
  out[0] = 0;
  do cells[i] += first + 1;
  while (++i < count);
}
__attribute__((noinline)) static void run(int *one, int *other, int count, int steps) {
  for (int n = 0; n < steps; n++) {
    step(one, other, count);
    int *spare = one;
    one = other, other = spare;
  }
}
int main(int argc, char **argv) {
#pragma omp parallel
#pragma omp single
  {
    int a[8] = {0}, b[8] = {0};
    run(a, b, 2 + argc, 9 + argc);
    printf("%d %d\n", a[0], b[0]);
  }
}
