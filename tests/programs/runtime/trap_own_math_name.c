// case: ISO C leaves the name exp10 to the program, whose function of that name calls a setter
// cflags: -std=c17
// link: trap_own_math_name.other.c
#include <omp.h>
#include <stdio.h>
double exp10(double x);
int opaque_int(int x);

int main(void) {
  double x = opaque_int(2);
  omp_set_dynamic(0);
  double y = exp10(x);
  int dynamic = omp_get_dynamic();
  printf("%g %d\n", y, dynamic);
}
