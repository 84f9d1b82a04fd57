# Each of several inputs is read as it would be alone, and what cannot be read is named with the cause.
echo 'int one(void); int main(void) { return one() - 1; }' >main.c
echo 'int one(void) { return 1; }' >one.c
clang-22 -O2 -flto -c main.c
clang-22 -O2 -S -emit-llvm one.c

links() {
  attributor --whole-program main.o "$1" -o all.bc
  clang-22 all.bc
  ./a.out
}
{ printf '\xef\xbb\xbf' && sed 's/$/\r/' one.ll; } >marked.ll
links marked.ll
links <(cat one.ll)
links - <marked.ll

refuses() {
  cp "$2" before
  exits 1 attributor "$2" -o "$2" 2>messages
  has "$2 $1" messages
  exits 1 attributor --whole-program main.o "$2" -o "$2" 2>messages
  has "$2 $1" messages
  exits 1 attributor facts <"$2" 2>messages
  has "<stdin> $1" messages
  cmp before "$2"
}
for target in x86_64-linux-gnu arm64-apple-macos x86_64-pc-windows-msvc wasm32; do
  clang-22 --target=$target -c one.c
  refuses "holds machine code" one.o
done
llvm-ar-22 rc libmain.a main.o
exits 1 attributor libmain.a 2>messages
has "libmain.a is an archive" messages
for encoding in UTF-16 UTF-16BE; do
  iconv -f UTF-8 -t $encoding one.ll >wide.ll
  refuses "is text in UTF-16" wide.ll
done

echo 'struct Shape { virtual int sides(); }; int Shape::sides() { return 4; }' >shape.cpp
for target in x86_64-linux-gnu arm64-apple-macos; do
  clang++-22 --target=$target -O2 -flto=thin -fwhole-program-vtables -fsplit-lto-unit -c shape.cpp
  refuses "holds 2 modules" shape.o
done
llvm-as-22 one.ll
llvm-cat-22 -b main.o one.bc -o joined.bc
refuses "holds 2 modules" joined.bc
cat main.o one.bc one.bc >joined.bc
refuses "holds 3 modules" joined.bc
ls | lacks -.0

# The launcher optimizes before the module is split.
launch clang++-22 -O2 -flto=thin -fwhole-program-vtables -c shape.cpp
llvm-nm-22 --defined-only shape.o | has sides

echo 'define nonsense' >bad.ll
exits 1 attributor --whole-program main.o bad.ll 2>messages
has ' bad.ll:1:' messages
