// case: tail recursion becomes a loop, so scopes on a copy are carried round it although the function is noinline
#include <cstdio>
struct State { int v[8]; };
static void mix(State &out, const State &in, int count) {
  int first = in.v[0], i = 0;
  out.v[0] = 0;
  do out.v[i] += first + in.v[i + 1] + 1;
  while (++i < count);
}
[[gnu::noinline]] static void run(State *next, const State &__restrict now, int count, int steps) {
  {
    State copy = now;
    mix(*next, copy, count);
  }
  if (steps > 1) run(next + 1, *next, count, steps - 1);
}
int main(int argc, char **) {
  State s[12] = {};
  run(s + 1, s[0], 2 + argc, 9 + argc);
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 12; i++) sum += s[i].v[0];
  std::printf("%d\n", sum);
}
