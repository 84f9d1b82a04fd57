// case: a rounding mode that nothing uses is not set, nor is the one that already holds
// flags: --model fenv
// calls-after: fesetround <= 2
#include <fenv.h>
#include <stdio.h>
#pragma STDC FENV_ACCESS ON
volatile double one = 1, three = 3;

int main(void) {
  fesetround(FE_DOWNWARD);
  fesetround(FE_UPWARD);
  double first = one / three;
  fesetround(FE_UPWARD);
  double second = one / three;
  fesetround(FE_TONEAREST);
  printf("%a %a\n", first, second);
}
