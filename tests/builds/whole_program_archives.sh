# --whole-program takes the members of archives that a linker would take.
. "$HERE/support/linking.sh"
bitcode main.c 'int first(void); __attribute__((weak)) int optional(void);
  int main(void) { return first() + (optional ? 100 : 0); }'
bitcode first.c 'int second(void); int first(void) { return second() + 1; }'
bitcode second.c 'int second(void) { return 10; }'
bitcode rival.c 'int second(void) { return 20; }'
bitcode unused.c "$(announces unused) int nowhere(void); int optional(void) { return nowhere(); }"
native spare.c 'int spare(void) { return 1; }'
defined() { echo $(llvm-nm-22 --extern-only --defined-only -j all.bc | grep -v '^llvm\.'); }
gives() { clang-22 -O2 all.bc "${@:2}" && exits "$1" ./a.out >printed && [ ! -s printed ]; }

mkdir thin
members=(unused.o second.o spare.o first.o rival.o)
llvm-ar-22 rc libregular.a "${members[@]}"
llvm-ar-22 rcT thin/libthin.a "${members[@]}"
llvm-dis-22 main.o -o - | grep -v '^\^' >main.ll
for inputs in "main.o libregular.a" "thin/libthin.a main.o" "main.ll libregular.a libregular.a"; do
  attributor --whole-program $inputs -o all.bc 2>log
  [ ! -s log ]
  [ "$(defined)" = main ]
  gives 11
done
attributor --whole-program main.o rival.o libregular.a -o all.bc
gives 21
attributor --whole-program --export first - -o all.bc <libregular.a
[ "$(defined)" = first ]

# A member of machine code calls back into the program, and asks for one more member.
bitcode counts.c 'int native(void); int total; void add(int amount) { total += amount; }
  int main(void) { add(1), native(); return total; }'
native native.c 'void add(int); int second(void); int native(void) { add(second()); return 0; }'
llvm-ar-22 rc libmixed.a second.o native.o
attributor --whole-program counts.o libmixed.a -o all.bc 2>log
has "libmixed.a(native.o) is needed and holds machine code" log
[ "$(defined)" = "add main second" ]
gives 11 libmixed.a

exits 1 attributor --whole-program libregular.a -o none.bc 2>log
has "no member with LLVM IR defines" log
head -c -100 libregular.a >libcut.a
exits 1 attributor --whole-program main.o libcut.a -o none.bc 2>log
has "libcut.a is a damaged archive" log
rm first.o
exits 1 attributor --whole-program main.o thin/libthin.a -o none.bc 2>log
has "first.o" log
[ ! -e none.bc ]
