// case: one team runs a time loop that swaps its buffers, with a loop of regions inside
// env: OMP_NUM_THREADS=1
// env: OMP_NUM_THREADS=3
// calls-after: __kmpc_fork_call <= 1
#include <stdio.h>
static long first[66], second[66];

int main(int argc, char **argv) {
  long *from = first, *to = second;
  int step = 0;
  do {
#pragma omp parallel for num_threads(3)
    for (int i = 1; i <= 64; i++) to[i] = (from[i - 1] + from[i + 1] + step * i) % 1009;
    int colour = 0;
    do {
#pragma omp parallel for num_threads(3) schedule(dynamic, 5)
      for (int i = 1 + colour; i <= 64; i += 2) to[i] += to[i - 1] - to[i + 1];
    } while (++colour < 2);
    long *old = from;
    from = to;
    to = old;
  } while (++step < 20 + argc);
  printf("%ld %ld %ld %d %d\n", from[1], from[33], to[64], step, from == first);
}
