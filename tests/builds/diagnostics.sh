# Messages of the back end have their usual form, and are true of the code that is built.
# routes: plugin split
cat >loops.c <<'END'
int omp_get_thread_num(void);
void other(int);
void scaled(float *restrict a, float *restrict b, int n) {
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) a[i] = b[i] * omp_get_thread_num();
}
void calls(int n) {
  int unused;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) other(i);
}
END
flags=(--target=x86_64-linux-gnu -O2 -fopenmp -Wall -S loops.c)
clang-22 "${flags[@]}" 2>plain
[ "$(grep -c 'loop not vectorized' plain)" = 2 ]
for extra in -g0 -g -fcolor-diagnostics; do
  launch --stats clang-22 "${flags[@]}" $extra 2>ours
  has mulps loops.s
  [ "$(grep -c 'loop not vectorized' ours)" = 1 ]
  # Without source lines, clang itself points at the function.
  grep -qE 'loops.c:(10:3|7:6): .*warning: .*loop not vectorized' ours
  has "unused variable 'unused'" ours
  has '2 warnings generated' ours
  [ "$(grep -c '^functions: ' ours)" = 1 ]
done

same_messages() {
  clang-22 -O2 -c "$@" 2>plain
  attributor cc clang-22 -O2 -c "$@" 2>ours
  [ -s plain ]
  diff plain ours
}
cat >warns.c <<'END'
void discouraged(void) __attribute__((warning("think again")));
void f(void) {
  discouraged();
  __asm__(".warning \"from the assembler\"");
}
END
echo 'int sum(int *a, int n) { int s = 0; while (n--) s += a[n]; return s; }' >sum.c
same_messages warns.c
same_messages warns.c -Wno-such-warning -fdiagnostics-format=msvc
same_messages sum.c -Wmissing-prototypes -fdiagnostics-format=sarif -Wno-sarif-format-unstable
same_messages sum.c -Rpass=loop-vectorize
same_messages sum.c -Rpass-analysis=prologepilog

# A pragma that silences a warning counts, though the IR does not carry it.
{ echo '#pragma clang diagnostic ignored "-Wpass-failed"' && cat loops.c; } >silent.c
launch clang-22 -O2 -c silent.c 2>ours
[ ! -s ours ]
launch clang-22 -O2 -c silent.c -Werror 2>ours
lacks vectorized ours
# So does one that makes it an error.
sed s/ignored/error/ silent.c >fatal.c
exits 1 launch clang-22 -O2 -c fatal.c
[ ! -e fatal.o ]

# A record of optimizations has its source lines without -g.
launch clang-22 -O2 -c sum.c -fsave-optimization-record
has 'File: sum.c, Line: 1' sum.opt.yaml
