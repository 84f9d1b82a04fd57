// case: an allocator that is inlined no longer keeps two uses of the same bytes in order
// env: OMP_NUM_THREADS=2
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// One call's result is the next call's argument.
__attribute__((malloc)) static int *next(const int *old, int flip) {
  int *new = malloc(2 * sizeof *new);
  for (int i = 0; i < 2; i++) new[i] = old[i ^ flip] + i + 1;
  return new;
}

__attribute__((noinline)) static int generations(int flip) {
  static int zeros[2];
  int *now = next(zeros, flip);
  for (int count = 0; count < 4; count++) {
    int *old = now;
    now = next(old, flip);
    free(old);
  }
  int result = now[0] * 100 + now[1];
  free(now);
  return result;
}

// Each thread has a stack of blocks.
static int arena[64];
__attribute__((malloc)) static int *take(int *used, int count) {
  *used += count;
  return arena + *used - count;
}

__attribute__((noinline)) static int reuse(int start, int again, int count, const int *weights) {
  int sum = 0;
  for (int round = 0; round < 3; round++) {
    int used = start;
    int *first = take(&used, 1);
    *first = round;
    for (int i = 0; i < count; i++) sum += weights[i];
    int before = *first;
    used = again;
    int *second = take(&used, 1);
    *second = 100;
    sum += before + *second;
  }
  return sum;
}

// The second loop gets the block of the first, so the barrier between them is needed.
static int seen[2];
__attribute__((noinline)) static void reuse_in_team(int start) {
#pragma omp parallel num_threads(2)
  {
    int used = start;
    int *first = take(&used, 2);
#pragma omp for schedule(static)
    for (int i = 0; i < 2; i++) first[i] = i + 1;
#pragma omp for schedule(static)
    for (int i = 0; i < 2; i++) {
      unsigned delay = 1;
      for (int step = 0; step < 20000000 * i; step++) delay = delay * delay + 12345;
      seen[i] = first[(1 - i) * (delay != 2)];
    }
    used = start;
    int *second = take(&used, 2);
#pragma omp for schedule(static)
    for (int i = 0; i < 2; i++) second[i] = 100;
  }
}

int main(int argc, char **argv) {
  int weights[] = {1, 2, 3};
  reuse_in_team(argc);
  printf("%d %d %d %d\n", generations(argc), reuse(argc, argc * argc, argc + 2, weights), seen[0], seen[1]);
}
