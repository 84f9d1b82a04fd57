# case: a getter that has left its loop is not also said to stay, with advice to set the thread number
cat > a.c <<'END'
#include <omp.h>
int sum(int n) {
  int s = 0;
  for (int i = 0; i < n; i++)
    s += omp_get_thread_num();
  return s;
}
END
"$ATTRIBUTOR" cc --strict --remarks clang-22 -O2 -fopenmp -c a.c 2> remarks || exit 2
grep -q getters-hoisted remarks || exit 2
! grep getter-kept remarks
