// Each worker of oneTBB adds to a buffer of its own, which the hot loop looks up by the worker's index.
// model: tbb
// cflags: -ltbb
#include <cstdio>
#include <ctime>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

enum { WORKERS = 2, N = 2048, STEPS = 50000 };
static unsigned counts[WORKERS][N], weights[N];

static unsigned *mine() { return counts[tbb::this_task_arena::current_thread_index()]; }

int main() {
  for (unsigned i = 0; i < N; i++) weights[i] = i % 17;
  clock_t start = clock();
  tbb::task_arena(WORKERS).execute([] {
    tbb::parallel_for(0, int(STEPS), [](int step) {
      for (int i = 0; i < N; i++) mine()[i] += weights[i] + step;
    });
  });
  printf("checksum %u cpu %.1f ms\n", counts[0][100] + counts[1][100], (clock() - start) * 1e3 / CLOCKS_PER_SEC);
}
