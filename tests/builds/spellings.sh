# A file is optimized, and its depfile written, however the command is spelled.
# routes: plugin split
write_getter_program a.c
optimizes() {
  rm -f a.o a.d
  launch "$@" 2>messages
  [ ! -s messages ]
  never_calls omp_get_max_threads a.o
}
compiler=(clang-22 -O2 -fopenmp -c)
for depfile in "-MD -MFa.d -MTa.o" -Wp,-MD,a.d \
  "-Xclang -dependency-file -Xclang a.d -Xclang -MT -Xclang a.o"; do
  optimizes "${compiler[@]}" a.c $depfile
  has "a.o: a.c" a.d
done
optimizes "${compiler[@]}" -mllvm -inline-threshold=50 a.c
optimizes "${compiler[@]}" a.c $'-DLINES=1\n2' -w
optimizes "${compiler[@]}" -- a.c
optimizes -- "${compiler[@]}" -- a.c
optimizes env -- "${compiler[@]}" -- a.c

# A configure test may compile to and from the null device, which stays a device and gets no
# neighbours. Root gets a private one, so that a fault cannot replace the system's.
mkdir devices
sink=/dev/null
if [ "$(id -u)" = 0 ]; then
  sink=devices/null
  mknod $sink c 1 3
fi
for job in "a.c" "-c a.c" "-S a.c" "-x c -c $sink"; do
  launch clang-22 -O2 -fopenmp $job -o $sink
  [ -c $sink ]
done
ls -A devices | exits 1 grep -vx null
