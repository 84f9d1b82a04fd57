// case: a handler that another file installs calls a setter, and LLVM merges annotated getters across a volatile read
// link: trap_annotation_signal_elsewhere.other.c
// Fails with --launcher.
#include <omp.h>
#include <signal.h>
#include <stdio.h>
extern volatile sig_atomic_t fired;
void arm(void);

int main(void) {
  omp_set_dynamic(0);
  arm();
  int before = omp_get_dynamic();
  while (!fired) {}
  printf("%d %d\n", before, omp_get_dynamic());
}
