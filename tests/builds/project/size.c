#include "size.h"
#include <omp.h>

int size_in_c(void) {
  omp_set_num_threads(TEAM_SIZE);
  return omp_get_max_threads();
}
