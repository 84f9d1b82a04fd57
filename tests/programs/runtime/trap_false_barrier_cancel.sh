# case: the barrier that clang puts on the way out of `cancel parallel` is no mistake when one thread cancels
cat > a.c <<'END'
#include <omp.h>
int input_is_bad(void);
void work(void);

void run(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) {
#pragma omp cancel parallel if (input_is_bad())
    }
#pragma omp barrier
    work();
  }
}
END
"$ATTRIBUTOR" cc --strict --remarks clang-22 -O2 -fopenmp -c a.c 2> remarks || exit 2
! grep barrier-one-thread remarks
