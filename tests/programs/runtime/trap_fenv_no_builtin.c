// case: under -fno-builtin, fesetround may be the program's own, also with a model
// flags: --model fenv
// cflags: -fno-builtin
// link: trap_fenv_no_builtin.other.c
#include <stdio.h>
int fesetround(int mode), fegetround(void);
extern int changes;

int main(void) {
  fesetround(0x400);
  fesetround(0);
  int mode = fegetround();
  printf("%d %d\n", mode, changes);
}
