// case: a rounding mode that a loop sets holds for operations that only their loads keep in place
// flags: --model fenv
// cflags: -frounding-math
#include <fenv.h>
#pragma STDC FENV_ACCESS ON
void show(int);
volatile double half = 1.5;
volatile int low, high;

#ifdef __SSE2__
#include <emmintrin.h>
#define ROUND(x) _mm_cvtsd_si32(_mm_set_sd(x))
#else
#define ROUND(x) __builtin_lrint(x)
#endif

int main(int count, char **words) {
  for (int i = 0; i < 2 + count; i++) {
    fesetround(FE_DOWNWARD);
    low = ROUND(half);
    fesetround(FE_UPWARD);
    high = ROUND(half);
    fesetround(FE_TONEAREST);
  }
  show(low);
  show(high);
}
