// case: a loop that only synchronises may run until a signal ends the program
#include <csignal>
#include <cstdio>
#include <unistd.h>

extern "C" int opaque_int(int);

int main() {
  unsigned start = opaque_int(2);
  std::signal(SIGALRM, [](int) { _exit(0); });
  ualarm(300000, 0);
#pragma omp parallel num_threads(2) firstprivate(start)
  {
    for (unsigned even = start; even != 1; even *= 6) {
#pragma omp barrier
    }
  }
  std::puts("the loop has ended");
}
