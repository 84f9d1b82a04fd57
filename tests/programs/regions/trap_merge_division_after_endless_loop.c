// case: a division must not overtake a region in which one thread is in an endless loop with several blocks
#include <signal.h>
#include <unistd.h>

static unsigned state, shares[2];

static void give_up(int signal) {
  write(1, "time is up\n", 11);
  _exit(0);
}

int main(int argc, char **argv) {
  unsigned goal = argc - 1;
  signal(SIGALRM, give_up);
  alarm(1);
#pragma omp parallel num_threads(2) firstprivate(goal)
#pragma omp master
  for (;;) {
    state = (state * 5 + 3) % 1009 + 1;
    if (state == goal) break;
  }
  unsigned share = 100 / goal;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) shares[i] = share;
  return shares[0];
}
