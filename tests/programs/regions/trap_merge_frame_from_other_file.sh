#!/bin/bash
# case: another file's large frame, inlined at link time, must not lie under the region before it
set -eu
ulimit -s 8192 || exit 2
cat > main.c <<'END'
#include <stdio.h>

enum { COUNT = 600000 };
long with_scratch(int seed);
static long sums[2][2];

int main(int argc, char **argv) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) {
    long scratch[COUNT];
    for (int j = 0; j < COUNT; j++) scratch[j] = i + j;
    for (int j = 0; j < COUNT; j++) sums[0][i] += scratch[j * 7 * argc % COUNT];
  }
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) sums[1][i] = with_scratch(i + 2);
  printf("%ld %ld %ld %ld\n", sums[0][0], sums[0][1], sums[1][0], sums[1][1]);
}
END
cat > scratch.c <<'END'
enum { COUNT = 600000 };

long with_scratch(int seed) {
  long scratch[COUNT], sum = 0;
  for (int j = 0; j < COUNT; j++) scratch[j] = seed + j;
  for (int j = 0; j < COUNT; j++) sum += scratch[j * 7 % COUNT];
  return sum;
}
END
build=(clang-22 -O2 -flto -fuse-ld=lld -fopenmp main.c scratch.c)
"${build[@]}" -o plain && ./plain > expected || exit 2
"$ATTRIBUTOR" cc --strict "${build[@]}" -o ours
./ours | diff expected -
