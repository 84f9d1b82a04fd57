// Armadillo's expression templates, which run in parallel when they hold a costly function.
#define ARMA_DONT_USE_WRAPPER
#define ARMA_DONT_USE_BLAS
#define ARMA_DONT_USE_LAPACK
#include "checksum.h"
#include <armadillo>

int main() {
  arma::mat x(200, 200), y(200, 200, arma::fill::ones), length;
  for (arma::uword i = 0; i < x.n_elem; i++) x[i] = i % 101 * 0.01;
  for (int round = 0; round < 100; round++) {
    length = arma::sqrt(arma::square(x) + arma::square(y));
    y = 0.5 * y + x / arma::sqrt(length + 1.0);
    if (round % 10 == 0) x += arma::exp(-length) % y;
  }
  print_checksum("y", y.memptr(), y.n_elem);
}
