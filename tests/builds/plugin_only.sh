# Commands that cannot be split are optimized through the plugin, and keep their own effects.
# routes: plugin
write_getter_program a.c
optimizes() {
  rm -f a.o
  launch clang-22 -O2 -fopenmp -c "$@" -o a.o 2>messages
  lacks attributor: messages
  lacks warning messages
  never_calls omp_get_max_threads a.o
}
for flags in -save-temps=obj -ftime-trace "-MJ entry.json" --coverage "--serialize-diagnostics a.dia" \
  -fprofile-instr-generate -fembed-bitcode "-flto -ffat-lto-objects" -Rpass=inline -fsanitize=dataflow \
  -v -fproc-stat-report=report $'-DNAME="\xe9"'; do
  optimizes a.c $flags
done
ls a.i a.s a.json entry.json a.gcno a.dia report >/dev/null
optimizes -x c - <a.c

# A profile fits the second build, whichever kind it is, though the optimizer changes the flow.
cat >hot.cpp <<'END'
#include <omp.h>
inline int scaled(int value, int factor) { return factor > 1 ? value * factor : value; }
static int never(int value) { return value * 3; }
int main(int argc, char **) {
  omp_set_num_threads(3);
  int sum = 0;
  for (int i = 0; i < 1000 * argc; i++)
    if (omp_get_max_threads() == 3)
      sum += scaled(i % 2, 2);
    else
      sum += never(i);
  return sum != 1000;
}
END
for kind in profile profile-instr; do
  for lto in "" "-flto -fuse-ld=lld" "-flto=thin -fuse-ld=lld"; do
    launch clang++-22 -O2 -fopenmp $lto -f$kind-generate hot.cpp
    LLVM_PROFILE_FILE=raw ./a.out
    llvm-profdata-22 merge raw -o profile
    use=(clang++-22 -O2 -fopenmp $lto -f$kind-use=profile -Werror -Wprofile-instr-missing hot.cpp)
    launch --remarks-output remarks "${use[@]}" 2>messages
    [ ! -s messages ]
    never_calls omp_get_max_threads a.out
    ./a.out
  done
done
# The check can fail: without the optimizer, the flow is another.
launch clang++-22 -O2 -fopenmp -fprofile-generate hot.cpp
LLVM_PROFILE_FILE=raw ./a.out
llvm-profdata-22 merge raw -o profile
clang++-22 -O2 -fopenmp -fprofile-use=profile -c hot.cpp 2>&1 | has 'hash mismatch'

# Coverage describes the code as it was written.
covered() {
  "$@" -O2 -fopenmp -fprofile-instr-generate -fcoverage-mapping hot.cpp
  LLVM_PROFILE_FILE=raw ./a.out
  llvm-profdata-22 merge raw -o profile
  llvm-cov-22 show a.out -instr-profile=profile
  rm -f ./*.gcda
  "$@" -O2 -fopenmp --coverage hot.cpp -o counted
  ./counted
  llvm-cov-22 gcov --stdout counted-hot.gcda
}
covered clang++-22 >plain
covered launch clang++-22 >ours
has '1.00k' plain
diff plain ours
