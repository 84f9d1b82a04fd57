// case: LLVM may replace a local copy by its source, so a scope on that copy holds for one call only
#include <cstdio>
struct State { int v[4]; };
static void mix(State &out, const State &in, int flip) {
  for (int i = 0; i < 2; i++) out.v[i] = in.v[i ^ flip] + i + 1;
}
static void step(State &next, const State &__restrict now, int flip) {
  State copy = now;
  mix(next, copy, flip);
}
[[gnu::noinline]] void run(State *one, State *other, int flip) {
  for (int n = 0; n < 4; n++) {
    step(*other, *one, flip);
    State *spare = one;
    one = other, other = spare;
  }
}
int main(int argc, char **) {
  State a = {}, b = {};
#pragma omp parallel
#pragma omp single
  run(&a, &b, argc);
  std::printf("%d %d %d %d\n", a.v[0], a.v[1], b.v[0], b.v[1]);
}
