#include "size.h"
#include <iostream>
#include <omp.h>

int main() {
  omp_set_num_threads(TEAM_SIZE + 1);
  int asked = omp_get_max_threads(), came = 0;
#pragma omp parallel reduction(+ : came)
  came++;
  std::cout << size_in_c() << ' ' << asked << ' ' << came << ' ' << size_in_fortran() << '\n';
}
