#!/bin/bash
# case: a header library's loop over captured iterators and a closure vectorizes, with and without -g
cat >kernel.cpp <<'END'
#include <algorithm>
#include <vector>
template <class Out, class In, class Op> void transform(Out out, In first, In last, const Op &op) {
  long count = last - first;
#pragma omp parallel for
  for (long i = 0; i < count; i++) out[i] = op(first[i]);
}
void brighten(std::vector<unsigned char> &out, const std::vector<unsigned char> &in, int by, int most) {
  transform(out.begin(), in.begin(), in.end(), [&](int value) { return std::min(value + by, most); });
}
END
for debug in -g0 -g; do
  "$ATTRIBUTOR" cc --strict clang++-22 -O2 $debug -fopenmp -fno-discard-value-names -S -emit-llvm kernel.cpp || exit 1
  grep -q '^vector.body' kernel.ll || { echo "the loop is not vectorized with $debug"; exit 1; }
done
