// case: after a reduction over teams, libomp aborts unless a barrier follows a region's task
// env: OMP_NUM_THREADS=2 KMP_WARNINGS=0
#include <stdio.h>
static int tasks, teams;

int main(void) {
  for (int round = 0; round < 3; round++) {
#pragma omp teams num_teams(2) thread_limit(2) reduction(+ : teams)
    teams++;
#pragma omp parallel
    {
#pragma omp master
      {
#pragma omp task
        tasks++;
#pragma omp taskwait
      }
#pragma omp barrier
    }
  }
  printf("%d %d\n", tasks, teams > 0);
}
