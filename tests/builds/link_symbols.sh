# The linker decides what is visible, and which definition wins.
. "$HERE/support/linking.sh"
stdio='int printf(const char *, ...);'
bitcode hooks.c "$stdio void *dlsym(void *, const char *); int ask(void);
  int level = 1;
  int hook(void) { return level; }
  int by_name(void) { return level = 7; }
  char *getcwd(char *buffer, unsigned long size) { return level++, \"mine\"; }
  int main(void) {
    int (*found)(void) = dlsym(0, \"by_name\");
    if (found) found();
    printf(\"%d\", ask());
    return level;
  }"
library='char *getcwd(char *, unsigned long); int hook(void);
  __attribute__((noinline)) int replaced(void) { return 0; }
  int ask(void) { char buffer[9]; return *getcwd(buffer, 9) + hook() + replaced(); }'
bitcode library.c "$library"
echo '{ global: ask; local: *; };' >versions

bitcode kinds.c "$stdio
  __attribute__((weak)) int loses(void) { return 1; }
  __attribute__((weak)) int wins(void) { return 2; }
  __attribute__((weak)) int absent(void);
  int tentative; void bump(void);
  __thread int local = 3;
  int main(void) { bump(); printf(\"%d %d %d %d %d\", loses(), wins(), !absent, tentative, local); }" \
  -fcommon
native rivals.c 'int loses(void) { return 10; } __attribute__((weak)) int wins(void) { return 20; }
  int tentative; extern __thread int local; void bump(void) { tentative++, local++; }' -fcommon

bitcode caller.c "$stdio int value(void), other_name(void);
  int main(void) { printf(\"%d %d\", value(), other_name()); }"
bitcode value.c 'int target(void) { return 5; }'
native real.c 'int value(void) { return 1; }'
bitcode wrap.c 'int __real_value(void); int __wrap_value(void) { return __real_value() + 100; }'
bitcode assembly.c "$stdio int from_assembly(void);
  __attribute__((used)) int seed = 9;
  __asm__(\".globl from_assembly; .set from_assembly, target\");
  __attribute__((used)) int target(void) { return seed; }
  int main(void) { printf(\"%d\", from_assembly()); }"

entry='#define ENTRY(n) __attribute__((section("table"), used)) static const int entry##n = n;'
bitcode table.c "$entry
  $stdio ENTRY(1) ENTRY(2) extern const int __start_table[], __stop_table[];
  int main(void) { for (const int *p = __start_table; p < __stop_table; p++) printf(\"%d\", *p); }"
bitcode entries.c "$entry
  ENTRY(3) ENTRY(4)"

for linker in lld bfd gold; do
  link=(attributor cc --strict clang-22 -O2 -flto -fuse-ld=$linker)
  exported() { llvm-nm-22 --extern-only --defined-only -j "$@"; }
  for options in -Wl,-z,now -Wl,--version-script=versions; do
    clang-22 -O2 -flto -fuse-ld=$linker -shared $options library.o -o plain.so
    "${link[@]}" -shared $options library.o -o libask.so 2>log
    [ ! -s log ]
    diff <(exported -D plain.so) <(exported -D libask.so)
    optimizes hooks.o ./libask.so
    [ "$(cat expected)" = "111ends with 2" ]
  done
  optimizes hooks.o ./libask.so -rdynamic
  [ "$(cat expected)" = "117ends with 8" ]
  optimizes kinds.o rivals.o
  optimizes rivals.o kinds.o -Wl,--gc-sections -no-pie
  optimizes caller.o value.o real.o wrap.o -Wl,--wrap=value,--defsym=other_name=target,-u,target
  has "101 5" expected
  optimizes assembly.o
  optimizes entries.o table.o

  clang-22 -O2 -flto -fuse-ld=$linker -r kinds.o value.o -o plain.o
  "${link[@]}" -r kinds.o value.o -o part.o 2>log
  [ ! -s log ]
  diff <(exported plain.o) <(exported part.o)
  compare part.o rivals.o
done
