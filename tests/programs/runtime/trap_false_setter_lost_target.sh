# case: each thread picks the device for its own `target`, which a build with no offload target makes a plain call
cat > a.c <<'END'
#include <omp.h>
int data[100];

void fill(void) {
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
    omp_set_default_device(me);
#pragma omp target map(data[me * 50 : 50])
    for (int i = 0; i < 50; i++)
      data[me * 50 + i] = i;
  }
}
END
"$ATTRIBUTOR" cc --strict --remarks clang-22 -O2 -fopenmp -c a.c 2> remarks || exit 2
! grep setter-lost remarks
