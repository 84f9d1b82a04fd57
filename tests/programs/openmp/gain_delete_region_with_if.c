// case: an empty region goes with its clauses, although the other arm of its `if` shares them
// gains-with: --icv-semantics runtime
// env: OMP_NUM_THREADS=2
// calls-after: __kmpc_fork_call <= 1
// calls-after: __kmpc_push_num_threads <= 0
#include <omp.h>
int opaque_int(int x);
void show(int x);

int main(void) {
  for (int i = 0; i < 2; i++) {
    int wanted = opaque_int(i);
#pragma omp parallel if (wanted) num_threads(3)
    {
    }
#pragma omp parallel
#pragma omp master
    show(omp_get_num_threads());
  }
}
