#!/bin/bash
# case: link-time optimization inlines the function with the region into another file's function with restrict parameters
set -eu
cat > main.c <<'END'
#include <stdio.h>
void kernel(int *out, const int *in, int length);
void step(int *out, const int *in, int count);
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
END
cat > kernel.c <<'END'
void kernel(int *out, const int *in, int length) {
  int *to = out, count = length, first = in[0], i = 0;
  const int *from = in;
#pragma omp parallel for
  for (int j = 0; j < count; j++) to[j] = from[j];
  to[0] = 0;
  do to[i] += first + 1;
  while (++i < count);
}
END
cat > step.c <<'END'
void kernel(int *out, const int *in, int length);
void step(int *restrict out, const int *restrict in, int count) { kernel(out, in, count); }
END
build=(clang-22 -O2 -flto -fuse-ld=lld -fopenmp main.c kernel.c step.c)
"${build[@]}" -o plain && ./plain > expected || exit 2
"$ATTRIBUTOR" cc --strict "${build[@]}" -o ours
./ours | diff expected -
