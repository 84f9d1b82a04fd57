#!/bin/bash
# case: under ThreadSanitizer, no fact lets LLVM load a variable on a thread that does not use it
set -eu
cat > sections.c <<'END'
int mix(int x, int y) {
#pragma omp parallel sections
  {
#pragma omp section
    x = x * 3 + y;
#pragma omp section
    {}
  }
  return x;
}
END
build=(clang-22 -O2 -fopenmp -fsanitize=thread -S -emit-llvm sections.c -o -)
# A load that LLVM has hoisted has lost its type tag.
early='= load i32, ptr %[0-9]+, align 4$'
"${build[@]}" > plain.ll || exit 2
"$ATTRIBUTOR" cc --strict "${build[@]}" > ours.ll
[ "$(grep -cE "$early" ours.ll)" -le "$(grep -cE "$early" plain.ll)" ]
