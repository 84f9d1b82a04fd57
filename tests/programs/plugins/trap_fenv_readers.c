// case: printf and rint read the mode, and fesetround(fegetround()) undoes a write to MXCSR alone
// flags: --model fenv
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif
#pragma STDC FENV_ACCESS ON
volatile double one = 1, three = 3;

int main(void) {
  fesetround(FE_UPWARD);
  printf("%.1f\n", 0.25);
  fesetround(FE_TONEAREST);
  fesetround(FE_UPWARD);
  double rounded = rint(one / three);
  fesetround(FE_TONEAREST);
  printf("%g\n", rounded);

  // The argument is FLT_ROUNDS's number for upward.
  __builtin_set_flt_rounds(2);
  printf("%d\n", fegetround() == FE_UPWARD);
  fesetround(FE_TONEAREST);

#ifdef __x86_64__
  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  if (fegetround() == FE_TONEAREST)
    fesetround(FE_TONEAREST);
  printf("%a\n", one / three);
  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  fesetround(fegetround());
  printf("%a\n", one / three);
#endif
}
