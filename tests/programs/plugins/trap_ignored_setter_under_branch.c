// case: a setter that is ignored leaves the earlier one alive, also where a branch shows what that has set
// flags: --model {here}/counted.toml
// link: counted.other.c
// link: counter.other.c
void set_mode(int), draw(void);

int main(int count, char **words) {
  set_mode(count);
  if (count > 0) {
    set_mode(-1);
    draw();
  }
  set_mode(7);
  draw();
}
