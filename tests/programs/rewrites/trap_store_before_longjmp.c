// case: a caller's local keeps what was stored before a longjmp, so the pointer to it is not noalias
#include <setjmp.h>
void show(int);

jmp_buf recovery;
void fail(void) { longjmp(recovery, 1); }
void (*volatile step)(void) = fail;

static int attempt(int *stage) {
  *stage = 0;
  if (setjmp(recovery)) return *stage;
  *stage = 1;
  step();
  *stage = 2;
  return -1;
}

int main(void) {
  int stage;
  show(attempt(&stage));
  show(stage);
}
