// case: restrict holds for one call, but GVN takes its scopes round the caller's loop
#include <stdio.h>
static inline void step(int *restrict out, const int *restrict in, int length) {
  int *to = out, count = length, first = in[0], i = 0;
  const int *from = in;
#pragma omp parallel for
  for (int j = 0; j < count; j++) to[j] = from[j];
  to[0] = 0;
  do to[i] += first + 1;
  while (++i < count);
}
__attribute__((noinline)) void run(int *one, int *other, int count, int steps) {
  for (int n = 0; n < steps; n++) {
    step(one, other, count);
    int *spare = one;
    one = other, other = spare;
  }
}
int main(int argc, char **argv) {
  int a[8] = {0}, b[8] = {0};
  run(a, b, 2 + argc, 9 + argc);
  printf("%d %d\n", a[0], b[0]);
}
