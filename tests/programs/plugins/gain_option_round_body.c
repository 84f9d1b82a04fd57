// case: two setters of one entry, with a getter that chooses between them, run once for the whole loop
// flags: --model {here}/counted.toml
// link: counted.other.c
// link: counter.other.c
// executed-after: counted <= 3
void enable(int), disable(int), draw(void);
int is_enabled(int);

int main(int count, char **words) {
  for (int i = 0; i < 9 + count; i++) {
    int was = is_enabled(2);
    enable(2);
    draw();
    if (!was) disable(2);
  }
  draw();
}
