// case: in libomp, what one region inside `teams` sets is still there for the next
// flags: --icv-semantics strict
#include <omp.h>
void show(int x);

int main(void) {
  omp_set_dynamic(0);
#pragma omp teams num_teams(1) thread_limit(2)
  {
#pragma omp parallel num_threads(2)
    omp_set_dynamic(1);
#pragma omp parallel num_threads(2)
#pragma omp master
    show(omp_get_dynamic());
  }
}
