// Stands in for the OpenMP runtime, and says at exit how often it was asked.
#include <stdio.h>

static int asked;

int omp_get_max_threads(void) {
  asked++;
  return 4;
}

__attribute__((destructor)) static void report(void) { printf("asked %d\n", asked); }
