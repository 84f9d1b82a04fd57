// case: a barrier stays if it finishes tasks, keeps a local alive, or stands in for another call of itself
// env: OMP_NUM_THREADS=2
#include <omp.h>
#include <stdio.h>

static int result, seen[2], *published, cells[2];
static unsigned noise[2];

// Takes some milliseconds, without a call that would keep the barrier by itself.
static unsigned dawdle(unsigned seed) {
  for (int i = 0; i < 10000000; i++) seed = seed * seed + 12345;
  return seed;
}

static inline __attribute__((always_inline)) void meet(void) {
#pragma omp barrier
}

int main(void) {
  omp_set_dynamic(0);
#pragma omp parallel num_threads(2)
  {
#pragma omp single
#pragma omp task
    noise[0] = dawdle(noise[0]), result = 1;
    seen[omp_get_thread_num()] = result;
  }
  printf("%d %d\n", seen[0], seen[1]);

#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
    {
      int local[64] = {7};
      if (me == 0) published = local;
#pragma omp barrier
      if (me == 1) noise[1] = dawdle(noise[1]), result = published[noise[1] == 1];
#pragma omp barrier
    }
  }
  printf("%d\n", result);

#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    meet();
    result = cells[1];
  } else {
    cells[1] = dawdle(noise[0]) | 1;
    meet();
    seen[1] = cells[1];
  }
  printf("%d\n", result == seen[1]);
}
