// case: a fiber that is resumed in another team asks for its partition again
// env: OMP_NUM_THREADS=2
#include <omp.h>
#include <stdio.h>
#include <ucontext.h>
static ucontext_t scheduler, fiber;
static char stack[1 << 18];
static int done[2];

static void work(void) {
  for (int round = 0;; round++) {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < 10; i++) done[round]++;
    swapcontext(&fiber, &scheduler);
  }
}

int main(void) {
  getcontext(&fiber);
  fiber.uc_stack.ss_sp = stack;
  fiber.uc_stack.ss_size = sizeof stack;
  makecontext(&fiber, work, 0);
  swapcontext(&scheduler, &fiber);
#pragma omp parallel
  if (omp_get_thread_num() == 0) {
    swapcontext(&scheduler, &fiber);
  } else {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < 10; i++) continue;
  }
  printf("%d %d\n", done[0], done[1]);
}
