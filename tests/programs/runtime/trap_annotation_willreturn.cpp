// case: LLVM takes a C++ function that only reads to return, deletes its region, and leaves the clause behind
// also-with: --icv-semantics runtime
// env: OMP_NUM_THREADS=2
#include <array>
#include <cstdio>
#include <omp.h>

std::array<int, 64> queued;

__attribute__((noinline)) bool my_queue_is_empty() { return queued[omp_get_thread_num()] == 0; }

int main() {
#pragma omp parallel num_threads(6)
  {
    [[maybe_unused]] bool ok = my_queue_is_empty(); // only a debug build asserts on it
  }
  int team = 0;
#pragma omp parallel reduction(+ : team)
  team++;
  std::printf("%d\n", team);
}
