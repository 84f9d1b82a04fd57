# A report on real remarks: a header counts once, and clang's own records are skipped.
mkdir one two remarks
cat >mesh.h <<'END'
#include <omp.h>
void trace(int);
template <class T> void relax(T *cell, int n) {
  for (int i = 0; i < n; i++) {
    cell[i] = omp_get_max_threads();
    trace(i);
  }
}
END
cat >one/a.cpp <<'END'
#include "../mesh.h"
void first(int *a, float *b, int n) { relax(a, n); relax(b, n); }
void mistaken() {
#pragma omp parallel
  omp_set_num_threads(2);
}
END
cat >two/a.cpp <<'END'
#include "../mesh.h"
void second(double *a, int n) { for (int step = 0; step < n; step++) relax(a, n); }
void once(int *a) {
#pragma omp parallel
  a[omp_get_thread_num()] = 1;
}
END
for folder in one two; do
  (cd $folder && launch --stats --remarks --remarks-output ../remarks clang++-22 -O2 -g -fopenmp -c a.cpp 2>shown)
  [ "$(grep -c '^missed\[getter-kept\]' $folder/shown)" = 1 ]
  grep -qx 'file: a.cpp' $folder/shown
  lacks _Z $folder/shown
done
for file in remarks/*.opt.yaml; do
  llvm-remarkutil-22 yaml2bitstream "$file" -o checked.bitstream
done
clang++-22 -O2 -fopenmp -fsave-optimization-record -c two/a.cpp -o remarks/plain.o

attributor report remarks >report
has 'Files: 2 optimized, 0 passed through' report
has 'skipped: 1 remark file of other tools' report
has '1 blocked by the call of trace(int)' report
has '  mesh.h:5:15: in relax<double>(double*, int), loop depth 2' report
has 'Warnings: 1' report
has '  one/a.cpp:5:3: in mistaken() [OpenMP region]' report
has 'help: call it before the construct' report
# Each thread must ask for its number once, so that is no miss.
lacks 'omp_get_thread_num stays' report
