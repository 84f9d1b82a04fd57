// The products that Eigen runs in parallel: dense by dense, and sparse by a vector or a dense matrix.
// All values are small integers, so the blocking that a team chooses changes no sum.
#include "checksum.h"
#include <Eigen/Core>
#include <Eigen/SparseCore>

int main() {
  const int side = 192, rows = 20000;
  Eigen::MatrixXd dense(side, side), product = Eigen::MatrixXd::Zero(side, side);
  for (int i = 0; i < dense.size(); i++) dense(i) = i * 7 % 11 - 5;
  for (int round = 0; round < 8; round++) product.noalias() += dense * dense;
  print_checksum("dense", product.data(), product.size());

  Eigen::SparseMatrix<double, Eigen::RowMajor> band(rows, rows);
  for (int row = 0; row < rows; row++) {
    band.startVec(row);
    for (int column = std::max(row - 3, 0); column < std::min(row + 4, rows); column++)
      band.insertBack(row, column) = (row + 2 * column) % 7 - 3;
  }
  band.finalize();

  using Block = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Block block(rows, 8), block_sum = Block::Zero(rows, 8);
  for (int i = 0; i < block.size(); i++) block(i) = i % 13;
  Eigen::VectorXd vector = block.col(0), vector_sum = Eigen::VectorXd::Zero(rows);
  for (int round = 0; round < 100; round++) vector_sum.noalias() += band * vector;
  for (int round = 0; round < 15; round++) block_sum.noalias() += band * block;
  print_checksum("vector", vector_sum.data(), vector_sum.size());
  print_checksum("block", block_sum.data(), block_sum.size());
}
