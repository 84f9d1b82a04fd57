// case: a remembered partition gives the runtime's owners when bounds change, loops are skipped or cancelled, and teams nest
// env: OMP_NUM_THREADS=1
// env: OMP_NUM_THREADS=3 OMP_CANCELLATION=true KMP_CONSISTENCY_CHECK=all
// env: OMP_NUM_THREADS=3,2 OMP_MAX_ACTIVE_LEVELS=2 KMP_SCHEDULE=static,greedy
#include <omp.h>
#include <stdio.h>
#include <string.h>
enum { ROUNDS = 9, WIDTH = 12 };
static char owner[ROUNDS][WIDTH + 1];
static long last[ROUNDS];
static int from, to;
static const int ends[ROUNDS][2] = {{0, 7}, {0, 7}, {0, 2}, {0, 0}, {0, 2}, {3, 5}, {0, 12}, {5, 1}, {0, 12}};

static void show(const char *what) {
  for (int round = 0; round < ROUNDS; round++) {
    printf("%s %s %ld\n", what, owner[round], last[round]);
    memset(owner[round], '.', WIDTH);
    last[round] = -1;
  }
}
#define MARK(i) owner[round][i] = '0' + omp_get_thread_num()

__attribute__((noinline)) static void orphan(int width) {
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < width; i++) MARK(i);
  }
}

int main(int argc, char **argv) {
  int width = 9 + argc, chunk = 1;
  long final = -1;
  show("start");
#pragma omp parallel
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp single
    from = ends[round][0], to = ends[round][1], final = -1;
#pragma omp for schedule(static) firstprivate(final) lastprivate(final)
    for (int i = from; i < to; i++) MARK(i), final = 100 * omp_get_thread_num() + i;
#pragma omp single
    last[round] = from < to ? final : -1;
  }
  show("bounds");
#pragma omp parallel firstprivate(width)
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp single
    chunk = 1 + round / 2;
#pragma omp for schedule(static, chunk)
    for (long i = 0; i < width; i++) MARK(i);
  }
  show("chunks");
#pragma omp parallel firstprivate(width)
  for (int round = 0; round < ROUNDS; round++) {
    if (round % 3 == 1) {
#pragma omp for schedule(static) nowait
      for (int i = 0; i < width; i++) MARK(i);
    }
#pragma omp for schedule(static)
    for (int i = 0; i < width; i++) owner[round][i] += omp_get_thread_num();
  }
  show("conditional");
#pragma omp parallel firstprivate(width)
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp for schedule(static)
    for (int i = 0; i < width; i++) {
#pragma omp cancel for if (round == 2 * argc)
      if (round != 2 * argc) MARK(i);
    }
  }
  show("cancelled");
#pragma omp parallel
  {
    orphan(width);
#pragma omp barrier
#pragma omp master
    {
      show("orphan");
#pragma omp parallel
      orphan(width);
    }
  }
  show("nested");
  orphan(width);
  show("alone");
#pragma omp teams num_teams(2) firstprivate(width)
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp distribute
    for (int i = 0; i < width; i++) owner[round][i] = '0' + omp_get_team_num();
  }
  show("teams");
}
