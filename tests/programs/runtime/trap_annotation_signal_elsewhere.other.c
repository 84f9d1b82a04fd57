#include <omp.h>
#include <signal.h>
#include <unistd.h>
volatile sig_atomic_t fired;
static void handle(int signal) { omp_set_dynamic(1); fired = 1; }
void arm(void) { signal(SIGALRM, handle); ualarm(50000, 0); }
