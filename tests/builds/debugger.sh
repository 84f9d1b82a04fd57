# A debugger sees the same variables, both with no passes and where the module has been replaced.
# routes: plugin split
cat >a.cpp <<'END'
struct Point { int x, y; };
Point origin = {3, 4};
static int bounded(int value) { return (value & 3) > 3 ? -1 : value; }
__attribute__((noinline)) void look(void *seen) { asm volatile("" : : "r"(seen) : "memory"); }
__attribute__((noinline)) int walk(Point from, int steps) {
  static int calls = 10;
  int trail[3] = {from.x, from.y, bounded(steps)};
  look(&calls), look(trail);
  return trail[0] + steps;
}
int main(int argc, char **) { return walk(origin, argc + 1) - 5; }
END
sees() {
  "$@" -O2 -g a.cpp
  gdb --batch --nx -ex 'break look' -ex run -ex up -ex 'info args' -ex 'info locals' -ex 'print origin' a.out | grep '^[$a-z0-9]* = '
}
sees clang++-22 >plain
has 'trail = {3, 4, 2}' plain
sees launch --passes none clang++-22 | diff plain -
sees launch --stats clang++-22 2>stats | diff plain -
grep -q '^rewrites: [1-9]' stats
