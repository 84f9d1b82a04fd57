// case: a key in a struct keeps no getter in its loop, and keyed setters go if they are overwritten or repeated
// flags: --model {here}/counted.toml
// link: counted.other.c
// link: counter.other.c
// executed-after: counted <= 3
void enable(int), disable(int), draw(void), show(int);
int is_enabled(int);
struct pen { int width, option; };

__attribute__((noinline)) int sum(struct pen *pen, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += is_enabled(pen->option);
  return total;
}
__attribute__((noinline)) int twice(struct pen *pen) { return is_enabled(pen->option) + is_enabled(pen->option); }

int main(int count, char **words) {
  struct pen pen = {0, count};
  disable(1);
  enable(1);
  draw();
  enable(1);
  show(sum(&pen, 9 + count) + twice(&pen));
}
