#pragma once
#include <cstddef>
#include <cstdio>

// Prints a sum that also depends on the order of the values.
template <typename Value> void print_checksum(const char *name, const Value *values, std::size_t count) {
  double sum = 0;
  for (std::size_t i = 0; i < count; i++) sum += static_cast<double>(values[i]) * (i % 251 + 1);
  std::printf("checksum %s %.17g\n", name, sum);
}
