// case: a constant that the setter accepts overwrites the restore before it, which it might have ignored
// flags: --model {here}/counted.toml
// link: counted.other.c
// link: counter.other.c
// executed-after: counted <= 3
void set_mode(int), draw(void);
int get_mode(void);

int main(int count, char **words) {
  for (int i = 0; i < 9 + count; i++) {
    int outer = get_mode();
    set_mode(3);
    draw();
    set_mode(outer);
    outer = get_mode();
    set_mode(3);
    draw();
    set_mode(outer);
  }
  draw();
}
