// case: GVN follows a pointer round a loop with its scopes, also past the declaration that ends them
#include <stdio.h>
#include <stdlib.h>

__attribute__((malloc)) static int *next(const int *old, int count) {
  int *new = calloc(count, sizeof *new), i = 0;
  do new[i] = old[0] + i + 1;
  while (++i < count);
  return new;
}

int main(int argc, char **argv) {
  int count = 2 + argc, *now = calloc(count, sizeof *now);
  for (int step = 0; step < 9 + argc; step++) now = next(now, count);
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; i++) sum += now[i];
  printf("%d\n", sum);
}
