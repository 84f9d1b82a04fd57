#!/bin/bash
# case: after a nested region, the next fork displays the affinity of its team again
set -eu
cat > nested.c <<'END'
int count;
int main(void) {
#pragma omp parallel
#pragma omp master
#pragma omp parallel
#pragma omp atomic
  count++;
#pragma omp parallel
#pragma omp atomic
  count++;
}
END
clang-22 -O2 -fopenmp nested.c -o plain || exit 2
"$ATTRIBUTOR" cc --strict clang-22 -O2 -fopenmp nested.c -o ours
export OMP_NUM_THREADS=2,2 OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT='level %L, thread %n'
diff <(./plain | sort) <(./ours | sort)
