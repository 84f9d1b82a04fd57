#include <omp.h>
// ISO C does not reserve this name.
double exp10(double x) { omp_set_dynamic(1); return x; }
