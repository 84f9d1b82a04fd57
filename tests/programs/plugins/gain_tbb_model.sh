#!/bin/bash
# case: on oneTBB, the worker's index leaves a loop, and is asked again after the thread has joined an arena
cat > workers.cpp <<'END'
#include <cstdio>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
using tbb::this_task_arena::current_thread_index;
long sums[2];
int main(int count, char **) {
  int before = current_thread_index();
  tbb::task_arena(2).execute([&] {
    tbb::parallel_for(0, 8, [&](int) { for (int i = 0; i < 99 + count; i++) sums[current_thread_index()] += i; });
  });
  tbb::parallel_for(0, 8, [](int) {});
  std::printf("%d %d %ld\n", before, current_thread_index(), sums[0] + sums[1]);
}
END
clang++-22 -O2 workers.cpp -ltbb -o plain || exit 2
"$ATTRIBUTOR" cc --strict --model tbb --stats clang++-22 -O2 workers.cpp -ltbb -o ours 2> stats.txt || exit 1
"$ATTRIBUTOR" cc --strict --model tbb --check-facts clang++-22 -O2 workers.cpp -ltbb -o checked || exit 1
grep -q '^getters-hoisted' stats.txt && [ "$(./plain)" = "$(./ours)" ] && [ "$(./plain)" = "$(./checked)" ]
