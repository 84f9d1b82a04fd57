#!/bin/bash
# case: --check-facts finds a model that would delete a needed setter, and a report names a model that matches nothing
cat > wrong.toml <<'END'
version = 1
[state.level]
scope = "thread"
[[function]]
name = "set"
signature = "void (i32)"
writes = { state = "level", arg = 0 }
[[function]]
name = "get"
signature = "i32 ()"
returns = "level"
[[function]]
name = "bump"
reads = "level"
END
echo 'static int level; void set(int v) { level = v; } int get(void) { return level; } void bump(void) { level++; }' > runtime.c
echo 'void set(int), bump(void); int main(void) { set(5); bump(); set(5); bump(); }' > main.c
clang-22 -c runtime.c || exit 2
"$ATTRIBUTOR" cc --strict --check-facts --model wrong.toml clang-22 -O2 main.c runtime.o -o checked || exit 1
./checked 2> found.txt && exit 1
grep -q 'get gives the level that the model expects' found.txt || exit 1
"$ATTRIBUTOR" cc --strict --model wrong.toml --model mpi --remarks-output remarks clang-22 -O2 -c main.c runtime.c || exit 1
"$ATTRIBUTOR" report remarks > report.txt
grep -q 'the model mpi describes no function' report.txt && ! grep -q 'wrong.toml describes' report.txt
