# The forms of a compiler command, and what the user sees of it.
# routes: plugin split
write_getter_program "a b.c"
echo 'int other(void) { return 1; }' >other.txt

# Several sources, -x, a response file, and linking in the same command.
echo '-O2 -fopenmp "a b.c" -x c other.txt' >flags
launch clang-22 @flags -o "a program"
"./a program"
never_calls omp_get_max_threads "a program"
launch clang-22 -O2 -fopenmp -S "a b.c" -o - >a.s
has omp_set_num_threads a.s
lacks omp_get_max_threads a.s
for lto in full thin; do
  launch clang-22 -O2 -fopenmp -flto=$lto -c "a b.c" -o lto.o
  never_calls omp_get_max_threads lto.o
  llvm-dis-22 lto.o -o - | has '^0 = module'
done

# Messages of the driver, the front end, the back end and the linker are the compiler's own.
same_messages() {
  local expected=0
  clang-22 "$@" 2>plain || expected=$?
  exits $expected attributor cc clang-22 "$@" 2>ours
  [ -s plain ]
  diff <(sed 's/-[0-9a-f]*\.o//' plain) <(sed 's/-[0-9a-f]*\.o//' ours)
}
echo 'void g(char *); void f(void) { int unused; char big[999]; g(big); }' >warns.c
echo 'int f(void) { return missing; }' >fails.c
same_messages -O2 -Wall -c warns.c -lm -fcolor-diagnostics
same_messages -O2 -Wall -Wframe-larger-than=99 -c warns.c
same_messages -O2 -Werror -Wframe-larger-than=99 -c warns.c
same_messages -O2 -c fails.c
same_messages -O2 warns.c
same_messages -O2 --no-such-flag warns.c
TERM=xterm script --quiet --return --command "attributor cc clang-22 -O2 -Wall -c warns.c" log
has $'\e[0;1;35mwarning' log

passes_through() { attributor cc --verbose "${@:2}" 2>&1 >/dev/null | has "$1"; }
passes_through -O0 clang-22 -c warns.c
passes_through -E clang-22 -O2 -E warns.c
passes_through "compiles no source" clang-22 -O2 -shared warns.o -o lib.so
passes_through "not clang" cc -O2 -c warns.c
[ "$ROUTE" = split ] || exit 0
passes_through profiles clang-22 -O2 -fprofile-generate -c warns.c
passes_through "embeds bitcode" clang-22 -O2 -ffat-lto-objects -flto -c warns.c
passes_through offloads clang-22 -O2 -fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc -c warns.c
