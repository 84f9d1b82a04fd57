# --strict tells of each compilation that is not optimized, and of nothing else.
# routes: plugin split
echo 'int main(void) { return 0; }' >a.c
echo 'define void @f() { ret void }' >b.ll
warns() {
  attributor cc "${@:2}" 2>messages
  lacks attributor: messages
  launch "${@:2}" 2>messages
  grep -q "^warning: .*without attributor: .*$1" messages
}
warns -O0 clang-22 -c a.c
warns "passes off" clang-22 -O2 -c a.c -Xclang -disable-llvm-passes
if [ "$ROUTE" = split ]; then
  warns profiles clang-22 -O2 -c a.c -fprofile-generate
  warns -MJ clang-22 -O2 -c a.c -MJ entry.json
  warns language clang-22 -O2 -w -c a.c b.ll
  has 'b.ll is compiled' messages
  lacks a.c messages
  warns UTF-8 clang-22 -O2 -c a.c $'-DNAME="\xe9"'
  warns "standard input" clang-22 -O2 -x c -c - -o empty.o </dev/null
fi

for job in "-c a.c" "a.o" "-E a.c" "-fsyntax-only a.c" "-x c-header a.c -o a.pch" --version; do
  launch clang-22 -O2 $job >/dev/null 2>messages
  [ ! -s messages ]
done
rm a.o
launch clang-22 -O2 -c a.c -fdriver-only
[ ! -e a.o ]

# Remarks have a file of their own, which serves all the sources of the command.
write_getter_program first.c
write_getter_program second.c
for taken in ./first.o first.d "$PWD/first.c"; do
  exits 2 launch --remarks-output "$taken" clang-22 -O2 -fopenmp -MD -c first.c 2>messages
  has 'same file' messages
  [ ! -e first.o ]
done
launch --remarks-output both.yaml clang-22 -O2 -fopenmp -c first.c second.c
has first.c both.yaml
has second.c both.yaml

# clang makes a `cmpxchg` of 80 bits for this, which it would not read back. That is not our failure.
cat >wide.c <<'END'
long double shared;
void replace(long double old) {
#pragma omp atomic compare
  shared = shared == old ? 2 : shared;
}
END
launch clang-22 -O2 -fopenmp -c wide.c 2>messages
has "does not pass LLVM's verifier" messages
test -s wide.o
