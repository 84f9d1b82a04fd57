# Bitcode comes back in the version that wrote it, whatever its file is called.
cat >a.c <<'END'
int printf(const char *, ...);
static int twice(int n) { return 2 * n; }
int main(void) { printf("%d\n", twice(21)); }
END
for version in 14 16 19 22; do
  "clang-$version" -O2 -g -Xclang -disable-llvm-passes -emit-llvm -c a.c -o in.dat
  attributor --passes none in.dat -o same.dat
  cmp <("llvm-dis-$version" <in.dat) <("llvm-dis-$version" <same.dat)

  attributor <in.dat >out.bc
  "llvm-bcanalyzer-$version" --dump out.bc | has "LLVM$version."
  "llvm-dis-$version" <out.bc | has 'i32 noundef 42'
  "clang-$version" out.bc
  [ "$(./a.out)" = 42 ]

  attributor in.dat -o text.ll
  attributor -S in.dat -o text.bc
  cmp text.ll text.bc
  attributor text.ll -o again.bc
  "opt-$version" -passes=verify -disable-output again.bc
done

# An object of a ThinLTO build stays one.
clang-22 -O2 -flto=thin -c a.c
attributor a.o -o thin.o
llvm-bcanalyzer-22 --dump thin.o | has '<GLOBALVAL_SUMMARY_BLOCK'

attributor --verbose --llvm-bin "$(llvm-config-22 --bindir)" -S same.dat 2>&1 | has bin/llvm-dis
head -c 100 in.dat >cut.bc
exits 1 attributor cut.bc -o out.bc 2>message
has llvm-dis message
