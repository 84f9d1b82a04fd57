// case: clang calls a task's block noalias when it destroys a firstprivate object, which may point into itself
#include <cstdio>
static int result;
namespace {
struct Small {
  int local[64] = {}, count;
  int *data = local;
  explicit Small(int count) : count(count) {}
  Small(const Small &other) : count(-other.count) {}
  [[gnu::noinline]] void finish(int n) {
    for (int i = 1; i < n; i++) data[i] = local[i - 1] + 1;
    if (n > 0) result = local[n - 1];
  }
  ~Small() { finish(count); }
};
}
int main(int argc, char **) {
  Small &s = *new Small(-63 - argc);
#pragma omp task firstprivate(s)
  s.data[0] = 0;
#pragma omp taskwait
  std::printf("%d\n", result);
}
