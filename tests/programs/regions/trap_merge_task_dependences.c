// case: a join frees the records of task dependences, and a barrier does not
#include <stdio.h>
#include <sys/resource.h>

static int weight[64], cell[64];

static long peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int argc, char **argv) {
  for (int i = 0; i < 64; i++) weight[i] = i + argc;
  long before = peak_kilobytes();
  for (int step = 0; step < 3000; step++) {
#pragma omp parallel num_threads(2)
#pragma omp master
    for (int i = 0; i < 64; i++) {
#pragma omp task depend(in : weight[i]) depend(inout : cell[i])
      cell[i] += weight[i];
    }
  }
  printf("%d %s\n", cell[63], peak_kilobytes() - before < 40000 ? "bounded" : "growing");
}
