// case: a taskloop runs copy constructors in the task that meets it
// also-with: --icv-semantics runtime
#include <cstdio>
#include <omp.h>

struct Counter {
  int value = 0;
  Counter() = default;
  Counter(const Counter &) { omp_set_num_threads(omp_get_max_threads() + 1); }
};

int main() {
  Counter counter;
  omp_set_num_threads(2);
#pragma omp taskloop firstprivate(counter) num_tasks(3)
  for (int i = 0; i < 6; i++)
    counter.value += i;
  std::printf("%d\n", omp_get_max_threads());
}
