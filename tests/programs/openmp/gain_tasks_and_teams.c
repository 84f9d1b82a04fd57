// case: tasks and teams inherit the settings, and neither they nor their clauses change them
// gains-with: --icv-semantics runtime
// calls-after: omp_get_max_threads <= 0
// calls-after: omp_get_dynamic <= 0
#include <omp.h>
#include <stdio.h>
void opaque_set(int n);
static void show(int x) { printf("%d\n", x); }

int main(void) {
  int seen[8];
  omp_set_dynamic(0);
  omp_set_num_threads(3);
#pragma omp taskgroup
  {
#pragma omp task
    opaque_set(9);
  }
  show(omp_get_max_threads());
#pragma omp taskloop shared(seen)
  for (int i = 0; i < 8; i++)
    seen[i] = omp_get_max_threads();
  omp_set_num_threads(omp_get_max_threads() + 1);
#pragma omp task if (0)
  {
    show(omp_get_max_threads());
    opaque_set(7);
  }
#pragma omp teams num_teams(1)
#pragma omp parallel num_threads(1)
  show(omp_get_dynamic());
  show(omp_get_max_threads() + seen[5]);
}
