// case: __builtin_constant_p must not turn true through a call that is indirect as yet
#include <stdio.h>
struct reg { int width; unsigned value; };
extern unsigned unsupported_width(void); // never defined
static int debug;
static inline __attribute__((always_inline)) unsigned read_fixed(const struct reg *r) {
  return r->width == 8 ? r->value & 0xff : r->width == 16 ? r->value & 0xffff : unsupported_width();
}
static inline __attribute__((always_inline)) unsigned read_reg(int width, const struct reg *r) {
  return __builtin_constant_p(width) ? read_fixed(r) : r->value & ((1u << width) - 1);
}
static __attribute__((noinline)) unsigned low(const struct reg *r) {
  unsigned (*read)(int, const struct reg *) = read_reg;
  return read(r->width, r);
}
static __attribute__((noinline)) unsigned half(const struct reg *r) {
  unsigned (*read)(int, const struct reg *) = read_reg;
  return read(r->width, r);
}
int main(int argc, char **argv) {
  struct reg a = {8, 0x12345u * argc}, b = {16, 0x12345u * argc};
  // This hides `a` until a partial round.
  if (debug) printf("%p", &a);
  printf("%x %x\n", low(&a), half(&b));
}
