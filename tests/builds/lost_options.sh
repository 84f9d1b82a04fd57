# An option that the back end ignores when it reads IR still has its effect.
# routes: split
cat >a.cpp <<'END'
extern "C" void native();
int guarded() { try { native(); } catch (int) { return 1; } return 0; }
int count(int *counter) { return __atomic_add_fetch(counter, 1, __ATOMIC_SEQ_CST); }
double fused(double a, double b, double c) { return a * b + c; }
#ifdef PRAGMA
#pragma STDC FP_CONTRACT OFF
double apart(double a, double b, double c) { return a * b + c; }
#endif
END
printf 'fun:native=uninstrumented\nfun:native=discard\n' >abi.txt

same() {
  "$@" -O2 a.cpp -o a.out
  mv a.out plain.out
  launch --passes none "$@" -O2 a.cpp -o a.out 2>messages
  cmp plain.out a.out
}
split() { same "$@"; [ ! -s messages ]; }
whole() { same "${@:2}"; has "without attributor" messages; has "$1" messages; }

x86=(-c --target=x86_64-linux-gnu -march=haswell)
arm=(-c --target=armv7-linux-gnueabihf)
windows=(-c -mno-incremental-linker-compatible)
whole sjlj clang++-14 "${x86[@]}" -fsjlj-exceptions
whole sjlj clang++-19 "${x86[@]}" -fsjlj-exceptions
split clang++-22 "${x86[@]}" -fsjlj-exceptions
whole wasm clang++-19 -c --target=wasm32 -fwasm-exceptions
split clang++-19 "${windows[@]}" --target=x86_64-w64-mingw32
whole dwarf clang++-19 "${windows[@]}" --target=x86_64-w64-mingw32 -fdwarf-exceptions
whole thread-model clang++-22 "${arm[@]}" -mthread-model single
whole no-infs clang++-19 "${arm[@]}" -ffinite-math-only
whole dataflow clang++-22 "${x86[@]}" -fsanitize=dataflow -fno-sanitize-ignorelist \
  -fsanitize-ignorelist=abi.txt
whole vec-extabi clang++-19 -c --target=powerpc64-ibm-aix -maltivec -mabi=vec-extabi
split clang++-22 "${x86[@]}" -ffast-math -fveclib=libmvec
split clang++-22 "${x86[@]}" -ffp-contract=fast
whole pragma clang++-22 "${x86[@]}" -ffp-contract=fast -DPRAGMA
# This one would leave the function bodies out of the IR that the front half prints.
whole filter-print clang++-22 "${x86[@]}" -mllvm -filter-print-funcs=other

# No temporary path gets into what is built.
whole CodeView clang++-19 "${windows[@]}" --target=x86_64-pc-windows-msvc -g -gcodeview
split clang++-22 "${x86[@]}" -g -fsanitize-coverage=trace-pc-guard
echo 'end' >a.f90
launch flang-22 -O2 -S -emit-llvm -frecord-command-line a.f90 2>messages
[ ! -s messages ]
lacks "$TMPDIR" a.ll
