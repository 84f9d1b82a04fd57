# Both halves of a program that offloads are optimized, and it runs.
# routes: plugin
cat >a.c <<'END'
#include <omp.h>
#include <stdio.h>
#pragma omp declare target
int offset = 1;
static int bounded(int value) { return (value & 3) > 3 ? -1 : value + offset; }
#pragma omp end declare target
int main(void) {
  int sum = 0, on_host = 1;
  offset = 2;
#pragma omp target update to(offset)
#pragma omp target teams distribute parallel for reduction(+ : sum) map(from : on_host)
  for (int i = 0; i < 100; i++) {
    sum += bounded(i);
    if (i == 0) on_host = omp_is_initial_device();
  }
  printf("%d %d\n", sum, on_host);
}
END
flags=(clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu a.c -Wl,-rpath,"$(llvm-config-22 --libdir)")
launch --remarks-output remarks "${flags[@]}" 2>messages
[ ! -s messages ]
[ "$(OMP_TARGET_OFFLOAD=mandatory ./a.out)" = "5150 0" ]
[ "$(grep -l '^--- !Passed' remarks/* | wc -l)" = 2 ]

# For GPUs, as far as no device is needed.
launch --stats clang-22 -O2 -fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc -c a.c 2>stats
[ "$(grep -c '^rewrites: [1-9]' stats)" -ge 2 ]
cat >kernel.cu <<'END'
static __attribute__((device)) int bounded(int value) { return (value & 3) > 3 ? -1 : value; }
static __attribute__((global)) __attribute__((used)) void kernel(int *out) { *out = bounded(*out); }
END
launch --stats clang-22 -O2 --cuda-device-only --offload-arch=sm_80 --cuda-feature=+ptx70 \
  -nocudalib -nocudainc -S kernel.cu -o kernel.s 2>stats
grep -q '^rewrites: [1-9]' stats
has '.entry _ZL6kernelPi' kernel.s
