// case: a region with a false `if` does not bind a second root thread, so the query after it still does
// env: OMP_PROC_BIND=true OMP_PLACES=threads
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>

static const int verbose = 0;
static sem_t runtime_is_up;
int work;

static void *run(void *unused) {
  sem_wait(&runtime_is_up);
#pragma omp parallel if (0)
  work++;
  int threads = omp_get_max_threads();
  if (verbose)
    printf("%d threads\n", threads);
  cpu_set_t mine;
  sched_getaffinity(0, sizeof mine, &mine);
  printf("%d CPUs\n", CPU_COUNT(&mine));
  return NULL;
}

int main(void) {
  pthread_t thread;
  sem_init(&runtime_is_up, 0, 0);
  pthread_create(&thread, NULL, run, NULL);
#pragma omp parallel num_threads(2) reduction(+ : work)
  work++;
  sem_post(&runtime_is_up);
  pthread_join(thread, NULL);
}
