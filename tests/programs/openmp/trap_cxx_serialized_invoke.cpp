// case: if(0) regions and tasks whose bodies catch exceptions keep their settings to themselves
// also-with: --icv-semantics runtime
#include <cstdio>
#include <omp.h>
extern "C" int opaque_int(int x);

struct Threads {
  int saved = omp_get_max_threads();
  explicit Threads(int n) { omp_set_num_threads(n); }
  ~Threads() { omp_set_num_threads(saved); }
};

static void attempt(int n) {
  omp_set_num_threads(n);
  if (opaque_int(n) > 6)
    throw n;
}

int main() {
  omp_set_num_threads(2);
  try {
    Threads threads(3);
#pragma omp parallel if (0)
    try {
      attempt(7);
    } catch (int) {
      std::printf("%d %d\n", omp_get_max_threads(), omp_get_level());
    }
#pragma omp task if (0)
    attempt(5);
    std::printf("%d %d\n", omp_get_max_threads(), omp_get_level());
    attempt(8);
  } catch (int) {
    std::printf("%d\n", omp_get_max_threads());
  }
}
