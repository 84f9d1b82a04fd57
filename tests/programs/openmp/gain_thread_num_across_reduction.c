// case: a reduction's combiner is in the module and only adds, so the thread number survives it
// calls-after: omp_get_thread_num <= 1
#include <omp.h>
#include <stdio.h>
int before[2], after[2];

int main(void) {
  int sum = 0;
#pragma omp parallel num_threads(2)
  {
    before[omp_get_thread_num()] = 1;
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < 100; i++)
      sum += i;
    after[omp_get_thread_num()] = 1;
  }
  printf("%d %d %d\n", sum, before[0], after[0]);
}
