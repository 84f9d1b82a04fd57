// case: one thread meets a barrier in another file first, and so stays a step behind the other
// link: trap_barrier_in_other_file.other.c
#include <omp.h>
#include <stdio.h>

void meet_if(int);

__attribute__((always_inline)) void meet(void) {
#pragma omp barrier
}

static unsigned sent, noise, seen[2];

int main(void) {
  omp_set_dynamic(0);
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
    meet_if(me == 0);
    meet();
    if (me == 0) {
      for (int i = 0; i < 30000000; i++) noise = noise * noise + 12345;
      sent = noise | 1;
    }
    meet();
    seen[me] = 1;
    meet();
    if (me == 1) seen[me] = sent;
    meet();
    meet_if(me == 1);
  }
  printf("%d\n", seen[1] == sent);
}
