// Horner's rule on Boost.Interval, each of whose operations saves, sets and restores the rounding mode.
// model: fenv
// cflags: -frounding-math
#include <boost/numeric/interval.hpp>
#include <cstdio>
#include <ctime>

using Interval = boost::numeric::interval<double>;
enum { DEGREE = 32, POINTS = 200000 };
static Interval coefficients[DEGREE];

__attribute__((noinline)) Interval polynomial(const Interval &x) {
  Interval y = 0.0;
  for (int i = 0; i < DEGREE; i++) y = y * x + coefficients[i];
  return y;
}

int main() {
  for (int i = 0; i < DEGREE; i++) coefficients[i] = Interval(1.0) / double(i + 1);
  clock_t start = clock();
  double lower = 0, width = 0;
  for (int point = 0; point < POINTS; point++) {
    Interval y = polynomial(0.3 + point * 1e-6);
    lower += y.lower();
    width += y.upper() - y.lower();
  }
  printf("checksum %a/%a cpu %.1f ms\n", lower, width, (clock() - start) * 1e3 / CLOCKS_PER_SEC);
}
