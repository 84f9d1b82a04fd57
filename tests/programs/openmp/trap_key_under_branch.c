// case: a key equals a constant only under its branch, so the merged getter needs the constant
// also-with: --icv-semantics runtime
// calls-after: omp_get_team_size <= 1
#include <omp.h>
int opaque_int(int x);
void show(int x);

int size_of(int level) {
  if (level == 1)
    return omp_get_team_size(level) + 10;
  return omp_get_team_size(1) * 100;
}

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  for (int level = 0; level < 3; level++)
    show(size_of(opaque_int(level)));
}
