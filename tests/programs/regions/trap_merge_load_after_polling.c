// case: a load must not overtake a region in which one thread still polls a flag
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int has_work;
static int shares[2];

static void *give_up(void *unused) {
  usleep(300000);
  puts("no work came");
  fflush(stdout);
  _Exit(0);
}

int main(int argc, char **argv) {
  int jobs = argc - 1;
  const char *table = argv[1];
  atomic_store(&has_work, jobs);
  pthread_t watchdog;
  pthread_create(&watchdog, NULL, give_up, NULL);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0)
    while (!atomic_load_explicit(&has_work, memory_order_relaxed)) {}
  int share = *table;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) shares[i] = share;
  printf("%d\n", shares[0] + shares[1]);
}
