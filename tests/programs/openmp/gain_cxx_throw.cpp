// case: a handler sees what was set before the throw, and the normal path what was set after it
// gains-with: --icv-semantics runtime
// calls-after: omp_get_max_threads <= 0
#include <cstdio>
#include <omp.h>
extern "C" int opaque_int(int x);

static void attempt(int fails) {
  omp_set_num_threads(5);
  if (fails)
    throw 1;
  omp_set_num_threads(6);
}

static int outcome(int fails) {
  try {
    attempt(fails);
  } catch (int) {
    return omp_get_max_threads();
  }
  return omp_get_max_threads();
}

int main() {
  for (int i = 0; i < 2; i++)
    std::printf("%d\n", outcome(opaque_int(i)));
}
