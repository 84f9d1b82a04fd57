#!/bin/bash
# case: a lambda that is not inlined, and captures its bound by reference, gets a vectorized loop
cat > lambdas.cpp <<'END'
#include <cstdio>

template <class T> void shift(T *a, int n, T by) {
  auto run = [&]() __attribute__((noinline)) { for (int i = 0; i < n; i++) a[i] += by; };
  run();
}

__attribute__((noinline)) void twice(int *a, int n) {
  auto run = [&]() __attribute__((noinline)) { for (int i = 0; i < n; i++) a[i] *= 2; };
  run();
}

// Here the array does hold the bound.
__attribute__((noinline)) int shrink(int n) {
  int *a = &n, turns = 0;
  auto run = [&]() __attribute__((noinline)) { for (int i = 0; i < n; i++) a[0]--, turns++; };
  run();
  return turns;
}

int main(int count, char **) {
  int a[100] = {1, 2, 3};
  twice(a, 99 + count);
  shift(a, 99 + count, 4 + count);
  std::printf("%d %d %d\n", a[2], a[99], shrink(9 + count));
}
END
clang++-22 -O2 -Rpass=loop-vectorize lambdas.cpp -o alone 2> alone.txt || exit 2
grep -E 'lambdas.cpp:(4|9):.*vectorized' alone.txt && exit 2
"$ATTRIBUTOR" cc --strict clang++-22 -O2 -Rpass=loop-vectorize lambdas.cpp -o ours 2> ours.txt || exit 1
grep -q 'lambdas.cpp:4:.*vectorized' ours.txt && grep -q 'lambdas.cpp:9:.*vectorized' ours.txt &&
  [ "$(./ours)" = "11 5 5" ]
