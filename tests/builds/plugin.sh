# `attributor pass-plugin`: one path for each compiler and set of options, which works in LLVM's tools.
write_getter_program a.c
plugin() { attributor pass-plugin --strict --icv-semantics runtime "$@"; }

# Each version of LLVM takes back a changed module whole: comdats, aliases, assembly, debug types.
cat >whole.cpp <<'END'
#include <cstdio>
#include <stdexcept>
#include <vector>
asm(".data\n.globl from_assembly\nfrom_assembly: .long 5\n.text");
extern "C" int from_assembly;
static int bounded(int value) { return value & 3; }
extern "C" int original(int value) { return bounded(value) > 3 ? -1 : 7; }
extern "C" int renamed(int) __attribute__((alias("original")));
static void *choose() { return (void *)original; }
extern "C" void *resolve() { return choose(); }
extern "C" int resolved(int) __attribute__((ifunc("resolve")));
inline int &shared() { static int value = std::printf("start "); return value; }
int main(int argc, char **) {
  static void *labels[] = {&&first, &&second};
  goto *labels[argc - 1];
second:
  return 1;
first:
  try {
    std::vector<int>(2).at(argc + 1);
  } catch (const std::out_of_range &) {
    std::printf("%d %d %d %d\n", shared(), renamed(argc), resolved(argc), from_assembly);
  }
}
END
for version in 14 16 19 22; do
  for debug in -g0 -g; do
    "clang++-$version" -O2 $debug -fpass-plugin="$(plugin --stats "clang++-$version")" whole.cpp 2>stats
    grep -q '^rewrites: [1-9]' stats
    [ "$(./a.out)" = "start 6 7 7 5" ]
  done
done
for version in 19 22; do
  clang-22 -O2 -fopenmp -E a.c -o a.i
  "clang-$version" -O2 -fopenmp -fpass-plugin="$(plugin "clang-$version")" -c a.i
  never_calls omp_get_max_threads a.o
done
flang-22 -O2 -fopenmp -fpass-plugin="$(plugin --stats flang-22)" -c "$ROOT/benches/corpus/heat.f90" 2>stats
grep -q '^rewrites: [1-9]' stats
clang-22 -O2 -fopenmp -Xclang -disable-llvm-passes -S -emit-llvm a.c
for passes in 'default<O2>' attributor-plugin; do
  opt-22 -load-pass-plugin "$(plugin clang-22)" -passes="$passes" -S a.ll | lacks 'call i32 @omp_get_max_threads'
done
clang-22 -O2 -fopenmp -flto -c a.c
clang-22 -O2 -fopenmp -flto -fuse-ld=lld -Wl,--load-pass-plugin="$(plugin clang-22)" a.o
never_calls omp_get_max_threads a.out

# The path stands for the binary, the options and the text of each model. It works in any folder.
cp "$ROOT/openmp/models/fenv.toml" "my model.toml"
cp "$(command -v attributor)" copy
{
  plugin clang-22
  plugin clang-19
  plugin --passes values clang-22
  ./copy pass-plugin --strict --icv-semantics runtime clang-22
  plugin --model "my model.toml" clang-22
  echo '# changed' >>"my model.toml"
  plugin --model "my model.toml" --remarks-output new/remarks clang-22
} >paths
[ "$(sort -u paths | wc -l)" = 6 ]
[ "$(plugin clang++-22)" = "$(head -1 paths)" ]
mkdir elsewhere
(cd elsewhere && clang-22 -O2 -fopenmp -fpass-plugin="$(tail -1 ../paths)" -c ../a.c)
has file-optimized new/remarks/*
exits 1 clang-22 -O2 -fpass-plugin="$(sed -n 5p paths)" -c a.c 2>messages
has 'has changed since the plugin was made' messages

exits 1 plugin gcc 2>messages
has 'is gcc, not clang or flang' messages
