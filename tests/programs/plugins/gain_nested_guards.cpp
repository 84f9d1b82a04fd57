// case: a guard in a helper leaves the loop, and one inside it for the same value makes no call
// flags: --model {here}/counted.toml
// link: counted.other.c
// link: counter.other.c
// executed-after: counted <= 3
extern "C" void set_mode(int) noexcept, draw() noexcept;
extern "C" int get_mode() noexcept;

struct Guard {
  int outer = get_mode();
  explicit Guard(int mode) { set_mode(mode); }
  ~Guard() { set_mode(outer); }
};
inline void line() { Guard guard(3); draw(); }
inline void shape() { Guard guard(3); line(); line(); }

int main(int count, char **) {
  for (int i = 0; i < 9 + count; i++) shape();
  draw();
}
