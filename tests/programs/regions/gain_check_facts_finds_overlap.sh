#!/bin/bash
# case: --check-facts passes true alias facts, and stops a program that breaks the promise behind one
cat >shift.c <<'END'
#include <stdlib.h>
__attribute__((noinline)) void add(int *restrict to, const int *restrict from, int n, int step) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) to[i] = from[i] + step;
}
int main(int argc, char **argv) {
  int *data = calloc(200, sizeof *data);
  add(data + 100, data, 100, argc);
  add(data, data + (argc > 1 ? 1 : 100), 100, argc);
}
END
"$ATTRIBUTOR" cc --strict --check-facts --stats clang-22 -O2 -fopenmp shift.c 2>stats || exit 1
grep -q '^checks-alias: [1-9]' stats && grep -q '^checks-capture: [1-9]' stats || exit 1
./a.out || exit 1
! ./a.out overlap 2>messages && grep -q 'false fact.*overlaps' messages
