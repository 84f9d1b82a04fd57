// case: inline functions and methods that only return a getter's value leave hot loops
// executed-after: omp_get_thread_num <= 2
// executed-after: omp_get_max_threads <= 1
#include <cstdio>
#include <omp.h>
#include <vector>
extern "C" int opaque_int(int x);

inline int workers() { return omp_get_max_threads(); }

struct Team {
  long bins[2] = {};
  int id() const { return omp_get_thread_num(); }
  void fill(int n);
};

void Team::fill(int n) {
  for (int i = 0; i < n; i++)
    bins[id()] += i;
}

int main() {
  int n = opaque_int(100);
  Team team;
  std::vector<long> owners(100);
#pragma omp parallel num_threads(2)
  team.fill(n);
  // The first call binds the thread, so it moves only out of a loop that is sure to be entered.
  int i = 0;
  do
    owners[i] = workers() > i;
  while (++i < n);
  std::printf("%ld %ld %ld\n", team.bins[0], team.bins[1], owners[0]);
}
