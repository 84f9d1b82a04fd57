// case: serial code between regions runs once, after the region before it and before the next
// env: OMP_NUM_THREADS=3
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int seen[8], total, rounds;
static _Thread_local int mine;
#define ME omp_get_thread_num()
static void dawdle(int thread) {
  unsigned x = 1;
  for (int i = 0; i < (ME == thread ? 3000000 : 1); i++) x = x * 5 + (x >> 7);
  seen[4 + ME] = x;
}

static void reads_result(void) {
  int value = 0;
#pragma omp parallel
  { dawdle(1); if (ME == 1) value = 7; }
  int copy = value;
  value = 100;
#pragma omp parallel
  { dawdle(2); seen[ME] = copy + value; }
  printf("%d %d %d\n", seen[0], seen[1], seen[2]);
}

static void compares_addresses(int start) {
  int value = start, *places[3];
#pragma omp parallel
  seen[ME] = value;
  value++;
#pragma omp parallel
  places[ME] = &value;
  printf("%d\n", places[0] == &value && places[2] == &value);
}

static void uses_thread_local(void) {
#pragma omp parallel
  mine = ME + 1;
  int primary = mine;
#pragma omp parallel
  seen[ME] = primary;
  printf("%d %d\n", seen[1], seen[2]);
}

static void counts(int steps) {
  for (int step = 0; step < steps; step++) {
#pragma omp parallel reduction(+ : total)
    { dawdle(step % 3); total += step; }
    rounds++;
  }
  printf("%d %d\n", total, rounds);
}

static void exits_first(int divisor) {
#pragma omp parallel
  if (ME == 1 && divisor == 0) { usleep(20000); exit(0); }
  int share = 60 / divisor;
#pragma omp parallel
  seen[ME] = share;
  printf("%d\n", seen[0]);
}

int main(int argc, char **argv) {
  reads_result();
  compares_addresses(argc);
  uses_thread_local();
  counts(argc - 1);
  counts(argc + 4);
  fflush(stdout);
  exits_first(argc - 1);
}
