// case: a struct may be copied with a pointer that was never set, which must not be followed early
#include <stdio.h>
struct options {
  int has_limit;
  int *limit;
};

__attribute__((noinline)) static void soil_stack(void) {
  volatile long junk[64];
  for (int i = 0; i < 64; i++) junk[i] = 16;
}

__attribute__((noinline)) static void choose(struct options *options, int *limit, int wanted) {
  options->has_limit = wanted;
  if (wanted) options->limit = limit;
}

__attribute__((noinline)) int fill(int *out, int count, int wanted) {
  int limit = count / 2;
  struct options chosen, used = {1, &limit};
  choose(&chosen, &limit, wanted);
  choose(&used, &limit, count);
  used = chosen;
  choose(&chosen, &limit, count);
#pragma omp parallel for
  for (int i = 0; i < count; i++) out[i] = used.has_limit && i > *used.limit ? 0 : i;
  return chosen.has_limit;
}

int main(int argc, char **argv) {
  int out[16];
  soil_stack();
  int has_limit = fill(out, 15 + argc, argc > 1);
  printf("%d %d\n", has_limit, out[15]);
}
