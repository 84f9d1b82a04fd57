// case: a task or a nested region changes KMP_SCHEDULE in another file, between two runs of a static loop
// link: trap_schedule_set_elsewhere.other.c
// env: OMP_NUM_THREADS=3
#include <omp.h>
#include <stdio.h>
enum { ROUNDS = 3, WIDTH = 7 };
static char owner[ROUNDS][WIDTH + 1];
void choose_schedule(int is_greedy);

static void show(void) {
  printf("%s %s %s\n", owner[0], owner[1], owner[2]);
  choose_schedule(0);
}

int main(int argc, char **argv) {
  int rounds = ROUNDS - 1 + argc;
#pragma omp parallel
  for (int round = 0; round < rounds; round++) {
#pragma omp for schedule(static)
    for (int i = 0; i < WIDTH; i++) owner[round][i] = '0' + omp_get_thread_num();
#pragma omp single
#pragma omp task
    choose_schedule(round == 0);
  }
  show();
#pragma omp parallel
  for (int round = 0; round < rounds; round++) {
#pragma omp for schedule(static)
    for (int i = 0; i < WIDTH; i++) owner[round][i] = '0' + omp_get_thread_num();
#pragma omp single
#pragma omp parallel num_threads(1)
    choose_schedule(round == 0);
  }
  show();
}
