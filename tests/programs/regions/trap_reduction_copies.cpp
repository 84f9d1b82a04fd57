// case: reductions give the same under every method of the runtime, also where a combiner looks at addresses
// env: OMP_NUM_THREADS=1
// env: OMP_NUM_THREADS=3 KMP_FORCE_REDUCTION=tree
// env: OMP_NUM_THREADS=3 KMP_FORCE_REDUCTION=critical
// env: OMP_NUM_THREADS=6
#include <cstdio>
struct Best {
  double value;
  int index;
};
#pragma omp declare reduction(best : Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = Best{-1, -1})

// It points into itself once it has been combined, so a copy of its bytes has another value.
struct Inward {
  long first, second, *total;
};
static long value(Inward &it) { return it.total == &it.second ? it.second : it.first; }
static void merge(Inward &out, Inward &in) {
  long sum = value(out) + value(in);
  out.total = &out.second;
  out.second = sum;
}
#pragma omp declare reduction(inward : Inward : merge(omp_out, omp_in)) initializer(omp_priv = Inward{0, 0, nullptr})

int main(int argc, char **) {
  int count = 99 + argc, small[4] = {}, large[200] = {}, top = 0;
  double sum = 0;
  bool all = true;
  Best best{-1, -1};
#pragma omp parallel
  for (int round = 0; round < 3; round++) {
#pragma omp for reduction(+ : sum, small, large) reduction(best : best) reduction(&& : all)
    for (int i = 0; i < count; i++) {
      if (i % 3) sum += i;
      small[i % 4] += i, large[i]++, all = all && i < count;
      if (i * 37 % 101 > best.value) best = {double(i * 37 % 101), i};
    }
  }
  std::printf("%g %d %d %d %g %d %d\n", sum, small[0], small[3], large[7], best.value, best.index, all);

  int *section = large, length = 2 + argc;
#pragma omp parallel for reduction(+ : section[1 : length]) reduction(max : top)
  for (int i = 0; i < count; i++) section[1 + i % length] += i, top = i > top ? i : top;
  std::printf("%d %d %d\n", large[1], large[3], top);

  Inward inward{0, 0, nullptr};
#pragma omp parallel for reduction(inward : inward)
  for (int i = 0; i < count; i++) inward.first += i;
  std::printf("%ld\n", *inward.total);

  // A task adds to the thread's variable through its address.
  long late = 0;
#pragma omp parallel reduction(task, + : late)
#pragma omp single
  for (int i = 0; i < count; i++) {
#pragma omp task in_reduction(+ : late)
    late += i;
  }
  long league = 0;
#pragma omp teams distribute num_teams(2) reduction(+ : league)
  for (int i = 0; i < count; i++) league += i;
  std::printf("%ld %ld\n", late, league);
}
