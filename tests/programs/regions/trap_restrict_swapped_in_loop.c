// case: restrict holds for one call, also once that is inlined into a loop that swaps the arguments
#include <stdio.h>
static inline void step(int *restrict to, int *restrict from, int serial) {
#pragma omp parallel for if (!serial)
  for (int i = 0; i < 2; i++) to[i] = from[i] + i + 1;
}
__attribute__((noinline)) void run(int *one, int *other, int steps) {
  for (int n = 0; n < steps; n++) {
    step(one, other, 1);
    int *spare = one;
    one = other, other = spare;
  }
}
int main(int argc, char **argv) {
  int a[2] = {0}, b[2] = {0};
  run(a, b, 8 + argc);
  printf("%d %d %d %d\n", a[0], a[1], b[0], b[1]);
}
