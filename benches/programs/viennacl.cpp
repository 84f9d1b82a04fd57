// ViennaCL's host back end: vector updates and conjugate gradients, as many short regions.
#ifdef _OPENMP
#define VIENNACL_WITH_OPENMP
#endif
#include "checksum.h"
#include <map>
#include <vector>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/vector.hpp>

int main() {
  const unsigned size = 20000;
  std::vector<std::map<unsigned, double>> rows(size);
  std::vector<double> values(size);
  for (unsigned i = 0; i < size; i++) {
    rows[i][i] = 2.01;
    if (i > 0) rows[i][i - 1] = rows[i - 1][i] = -1;
    values[i] = i % 17 + 1;
  }
  viennacl::compressed_matrix<double> matrix(size, size);
  viennacl::vector<double> source(size), sum = viennacl::zero_vector<double>(size);
  viennacl::copy(rows, matrix);
  viennacl::copy(values, source);
  for (int round = 0; round < 300; round++) {
    sum += 0.25 * source;
    sum = 0.5 * sum + 0.125 * source;
  }
  // No residual meets the tolerance, so every team makes the same number of steps.
  sum = viennacl::linalg::solve(matrix, sum, viennacl::linalg::cg_tag(1e-30, 150));
  viennacl::copy(sum, values);
  print_checksum("solution", values.data(), size);
}
