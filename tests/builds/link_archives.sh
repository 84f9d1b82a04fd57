# A link takes the same members of archives, and runs their constructors in the same order.
. "$HERE/support/linking.sh"
bitcode main.c "$(announces main) int first(void); int main(void) { return first(); }"
native plain_main.c "$(announces plain_main) int first(void); int main(void) { return first(); }"
bitcode first.c "$(announces first) int second(void); int first(void) { return second() + 1; }"
native second.c "$(announces second) int third(void); int second(void) { return third() * 2; }"
bitcode third.c "$(announces third) int third(void) { return 20; }"
bitcode unused.c "$(announces unused) int nowhere(void); int unused(void) { return 1; }"
native spare.c "$(announces spare) int spare(void) { return 2; }"
bitcode dead.c "int spare(void); int dead(void) { return spare(); }"
native before.c "$(announces before)"
native after.c "$(announces after)"
source_file fat.c "$(announces fat)" -flto -ffat-lto-objects
members=(unused.o third.o first.o second.o spare.o)
llvm-ar-22 rc libmixed.a "${members[@]}"
mkdir "thin (dir)"
llvm-ar-22 rcT "thin (dir)/libthin.a" "${members[@]}"
llvm-ar-22 rc libodd.a first.o third.o
llvm-ar-22 rc libeven.a second.o
echo 'GROUP(libodd.a libeven.a)' >libscript.so
echo 'INPUT(first.o third.o)' >objects.ld
# Two members of one name, as CMake makes of sources in different folders.
mkdir one two
cp first.o one/same.o && cp third.o two/same.o
llvm-ar-22 qc libsame.a one/same.o two/same.o second.o

for linker in lld bfd gold; do
  for main in main.o plain_main.o; do
    optimizes before.o $main -L. -lmixed after.o
    optimizes $main "thin (dir)/libthin.a" after.o
    optimizes before.o $main -Wl,--start-group libodd.a libeven.a -Wl,--end-group
  done
  has "ends with 41" expected
  # Only code that is deleted asks for this member.
  optimizes main.o dead.o libmixed.a
  has spare expected
  for archive in -lmixed "thin (dir)/libthin.a"; do
    optimizes main.o -L. -Wl,--whole-archive "$archive" -Wl,--no-whole-archive after.o
    has unused expected
  done
  only_lld_optimizes "linker script" main.o -L. -lscript
  optimizes main.o libsame.a -Wl,-Map,map
  has 'libsame.a(second.o)' map
  exits 1 grep 'attributor-.*libsame' map
  optimizes main.o libodd.a libeven.a libodd.a -static
  only_lld_optimizes "its bitcode cannot be" main.o objects.ld second.o
  only_lld_optimizes "cannot be kept" libodd.a before.o plain_main.o second.o libodd.a
  only_lld_optimizes "fat object" main.o fat.o libmixed.a -ffat-lto-objects
  compare plain_main.o -Wl,--whole-archive libeven.a -Wl,--no-whole-archive libodd.a
  compare plain_main.o second.o -L. -lscript
done
