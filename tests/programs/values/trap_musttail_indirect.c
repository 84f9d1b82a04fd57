// case: a result that is said to be constant makes LLVM break a musttail call that it has made direct
#include <stdio.h>

__attribute__((noinline)) int three(int x) {
  printf("%d ", x);
  return 3;
}
static int (*next)(int) = three;
__attribute__((noinline)) int forwards(int x) { __attribute__((musttail)) return next(x); }

int main(int argc, char **argv) { printf("%d\n", forwards(argc)); }
