# With no passes, the launcher makes the very files that the compiler makes.
# routes: plugin split

# Both run in a folder of the same name, which ends up in the files.
build() {
  rm -rf "$1" && mkdir work
  (cd work && "${@:2}")
  mv work "$1"
}
same() {
  build plain "$@"
  build ours launch --passes none --stats "$@" 2>stats
  has "opaque-functions: 0" stats
  diff --recursive plain ours
}
cp "$HERE"/project/* "$ROOT"/benches/kernels/thread_buffers.c "$ROOT"/benches/corpus/heat.f90 .
source=(-fopenmp ../thread_buffers.c)
while read -ra flags; do
  same clang-22 "${flags[@]}" "${source[@]}"
done <<'END'
-O2 -c -MD
-O3 -c -g -fPIC -ffunction-sections
-Os -S -fno-verbose-asm -o other.s
-O2 -c -g -gsplit-dwarf -fstack-usage
-O2 -c -ffast-math -fno-builtin -fstack-protector-all
-O1 -c -fsanitize=address,undefined
-O2 -c -fsanitize=thread
-O2 -o program
END
if [ "$ROUTE" = split ]; then
  # On the other route, the recorded command rightly names the plugin.
  same clang-22 -O2 -c -g -frecord-command-line -grecord-command-line "${source[@]}"
fi
same clang++-22 -O2 -fopenmp -c ../main.cpp ../size.c -w
same flang-22 -O2 -fopenmp -c ../heat.f90

echo 'int table[9]; int sum(int n) { int s = 0; while (n--) s += table[n]; return s; }' >sum.c
for version in 14 16 19; do
  same "clang-$version" -O2 -g -c ../sum.c
  same "clang-$version" -O2 -fsanitize=address -c ../sum.c
done
