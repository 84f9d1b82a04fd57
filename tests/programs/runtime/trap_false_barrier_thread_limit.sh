# case: under thread_limit(1) the team is one thread, so a barrier under a test of the thread number cannot hang
cat > a.c <<'END'
#include <omp.h>
int grid[9];

static void relax(void) {
#pragma omp for
  for (int i = 0; i < 9; i++)
    grid[i]++;
}

void run(void) {
#pragma omp teams num_teams(1) thread_limit(1)
#pragma omp parallel
  if (omp_get_thread_num() == 0)
    relax();
}
END
"$ATTRIBUTOR" cc --strict --remarks clang-22 -O2 -fopenmp -c a.c 2> remarks || exit 2
! grep barrier-one-thread remarks
