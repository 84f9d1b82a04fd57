// case: a loop sees each new key, unknown write and ignored argument, and its restore runs on every way out
// flags: --model {here}/counted.toml
// link: counted.other.c
// link: counter.other.c
extern "C" void set_mode(int), enable(int), draw() noexcept, meddle(), show(int);
extern "C" int get_mode(), is_enabled(int), opaque_int(int);
int key = 1;

__attribute__((noinline)) void fail_if(bool fails) { if (fails) throw 1; }

__attribute__((noinline)) void guarded(int n, int stop, int wanted) {
  for (int i = 0; i < n; i++) {
    int outer = get_mode();
    set_mode(wanted);
    draw();
    set_mode(outer);
    fail_if(i == stop);
    if (i == stop + 2) return;
    if (i == 1) meddle();
  }
}

int main(int count, char **) {
  enable(1);
  int *alias = opaque_int(1) ? &key : &count, total = 0;
  for (int i = 0; i < 5 + count; i++) {
    total = 2 * total + is_enabled(key);
    if (i == 2) *alias = 2;
  }
  show(total);
  for (int stop = -2; stop < 5; stop++) {
    try { guarded(stop + 3, stop, stop); } catch (int) {}
    draw();
  }
}
