# MPI's wrappers, Meson and autoconf. A compiler that can never be optimized for gets one line.
write_getter_program a.c
attributor cc mpicc -O2 -fopenmp -c a.c 2>messages
[ "$(cat messages)" = "warning: mpicc ran without attributor: the compiler is gcc, not clang or flang" ]
attributor cc --remarks-output remarks gcc -O2 -c a.c 2>messages
[ "$(wc -l <messages)" = 1 ]
has 'is gcc' remarks/a.c-*
cp a.c conftest.c
for quiet in "-E a.c" "-fopenmp a.o" "-c conftest.c" --version; do
  attributor cc mpicc $quiet >/dev/null 2>messages
  [ ! -s messages ]
done

optimizes() {
  rm a.o
  "$@" -O2 -fopenmp -c a.c
  never_calls omp_get_max_threads a.o
}
MPICH_CC=clang-22 optimizes launch mpicc
optimizes launch mpicc -cc=clang-22
export ATTRIBUTOR_FLAGS="--strict --icv-semantics runtime"
MPICH_CC="attributor cc clang-22" optimizes mpicc

echo "project('a', 'c')" >meson.build
echo "executable('a', 'a.c', c_args: '-fopenmp', link_args: '-fopenmp')" >>meson.build
ATTRIBUTOR_FLAGS="--icv-semantics runtime" CC="attributor cc clang-22" meson setup --buildtype release build
ninja -C build
never_calls omp_get_max_threads build/a

printf '%s\n' 'AC_INIT([a], [1])' AC_PROG_CC AC_OPENMP 'AC_CONFIG_FILES([Makefile])' AC_OUTPUT >configure.ac
printf 'a: a.c\n\t@CC@ @CFLAGS@ @OPENMP_CFLAGS@ a.c -o a\n' >Makefile.in
autoconf
./configure CC="attributor cc clang-22"
make
never_calls omp_get_max_threads a
