# Lua, file by file. LUA is the folder of its sources.
# routes: plugin split
build() {
  mkdir "$1"
  (
    cd "$1"
    printf '%s\0' "$LUA"/*.c "$ROOT/benches/corpus/lua_main.c" |
      xargs -0 -n 1 -P "$(nproc)" "${@:2}" -O2 -g -fdebug-compilation-dir=. -DLUA_USE_POSIX -I "$LUA" -c
    "${@:2}" ./*.o -lm -o lua
    ./lua >output
  )
}
build plain clang-22
build none attributor cc --strict --passes none clang-22
build ours attributor cc --strict clang-22
diff --recursive plain none
diff plain/output ours/output

gdb --batch --nx -ex 'break luaV_concat' -ex run -ex backtrace ours/lua >session
grep -E 'luaV_concat \(L=(L@entry=)?0x[0-9a-f]+, total=(total@entry=)?[0-9]+\) at .*lvm.c:[0-9]+' session
grep -E '^[0-9]+\s+if \(total == 1\)' session
grep -E ' main \(\) at .*lua_main.c:[0-9]+' session
