# A response file means what its words mean on the command line.
# routes: plugin split
cat >"a b.c" <<'END'
#include <omp.h>
_Static_assert(LEVEL == 7, "");
int level(void) {
  omp_set_num_threads(LEVEL);
  return omp_get_max_threads();
}
END
export CCACHE_DIR=$PWD/cache
builds() {
  rm -f a.o
  launch "$@" -o a.o 2>messages
  [ -s a.o ]
}
optimizes() {
  builds "$@"
  [ ! -s messages ]
  never_calls omp_get_max_threads a.o
}
printf '%s\r\n' '-O2 -fopenmp' "'-DLEVEL=(3 + 4)'" '-c a\ b.c' >flags
{ printf '\xef\xbb\xbf' && cat flags; } >marked
{ printf '\xff\xfe' && iconv -f UTF-8 -t UTF-16LE flags; } >wide
echo @flags >nested
for file in flags marked wide nested; do
  optimizes clang-22 @$file
  optimizes clang-22 @<(cat $file)
done
cat flags | optimizes clang-22 @/dev/stdin
mkfifo fifo
echo @fifo >outer
cat flags >fifo &
optimizes clang-22 @outer
optimizes ccache clang-22 @<(cat flags)
optimizes clang-22 --rsp-quoting=windows @<(echo '-O2 -fopenmp -I dir\ -DLEVEL="3 + 4" -c "a b.c"')
echo '-o a.o -- "a b.c"' >dashes
rm a.o
launch clang-22 -O2 -fopenmp -DLEVEL=7 -c @dashes
never_calls omp_get_max_threads a.o

# It may hold our own options and the compiler's name.
echo '--passes all clang-22 @flags' >everything
optimizes --passes none @everything
echo 'define void @f() { ret void }' >in.ll
attributor @<(echo in.ll -o "'out put.ll'")
has @f "out put.ll"

# A pipe keeps its words for a command that is passed through, or that fails.
builds clang-22 @<(cat flags) -O0
exits 1 launch clang-22 @<(cat flags) -ULEVEL -DLEVEL=8 2>messages
has '8 == 7' messages
builds clang-22 -O2 -fopenmp -include <(echo '#define LEVEL 7') -c "a b.c"

# More than fits on a command line.
seq --format=-DNAME_%0200g 15000 | cat - flags >long
optimizes clang-22 @long
optimizes clang-22 @<(cat long)
builds clang-22 @<(cat long) -O0

# Flags whose work the listing of jobs leaves out, wherever they hide.
echo '-MJ entry.json' >database
printf '# -E\n@../database\n' | install -D /dev/stdin folder/settings.cfg
writes_entry() {
  rm -f entry.json
  builds clang-22 @flags "$1"
  has 'a b.c' entry.json
}
writes_entry @database
writes_entry @<(cat database)
writes_entry --config=folder/settings.cfg

echo -O2 @loop >loop
exits 1 launch clang-22 @loop 2>messages
has 'loop includes itself' messages
exits 1 launch clang-22 @missing 2>messages
has @missing messages
