#!/bin/bash
# case: annotations in a header describe a library with no flag, and a faulty one is named and ignored
cat > rt.h <<'END'
#define RT(keys) __attribute__((annotate("attributor:rt\n" "state.level = { scope = 'thread' }\n" keys)))
void rt_set_level(int) RT("writes = { state = 'level', arg = 0 }");
int rt_get_level(void) RT("returns = " STATE);
END
echo 'int f(void) { rt_set_level(4); return rt_get_level(); }' > use.c
compile() { "$ATTRIBUTOR" cc --strict clang-22 -O2 -include rt.h "-DSTATE=\"'$1'\"" -S -emit-llvm use.c -o use.ll 2> messages.txt; }
compile level && grep -q 'ret i32 4' use.ll && [ ! -s messages.txt ] || exit 1
compile lever && ! grep -q 'ret i32 4' use.ll && grep -q 'rt.h:3: undefined state `lever`' messages.txt || exit 1
# A file of the library itself sees the state as memory.
echo 'extern int level; void rt_set_level(int v) { level = v; }
int f(void) { int old = rt_get_level(); rt_set_level(4); return rt_get_level() - old; }' > use.c
compile level && [ "$(grep -c 'call .*@rt_get_level' use.ll)" = 2 ]
