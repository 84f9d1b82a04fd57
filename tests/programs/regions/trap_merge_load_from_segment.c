// case: serial code loads through a thread's own segment
#include <stdio.h>
static unsigned long a[4], b[4];
__attribute__((noinline)) void f(void) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 4; i++) a[i] = i;
  unsigned long self = *(unsigned long __seg_fs *)16;
#pragma omp parallel for num_threads(2) firstprivate(self)
  for (int i = 0; i < 4; i++) b[i] = self;
}
int main(void) { f(); printf("%d\n", b[0] == b[3] + a[0]); }
