# The shim is built once under `make -j`. Where it cannot be, the job is split, and the cause is named.
export XDG_CACHE_HOME="$PWD/my cache"
write_getter_program a.c
seq 6 | xargs -P 6 -I @ attributor cc --verbose --icv-semantics runtime clang-22 -O2 -fopenmp -c a.c -o @.o 2>messages
[ "$(grep -c 'building the plugin' messages)" = 1 ]
[ "$(grep -c 'route: plugin' messages)" = 6 ]
never_calls omp_get_max_threads ./?.o

# An installation with no headers, and a PATH with no llvm-config.
mkdir -p bare/bin bare/lib
cp "$(realpath "$(command -v clang-22)")" bare/bin/clang
ln -s "$(realpath "$(clang-22 -print-resource-dir)/..")" bare/lib/clang
attributor=$(command -v attributor)
bare() { PATH=$PWD/bare/bin "$attributor" "$@"; }
exits 1 bare pass-plugin clang 2>messages
has 'Install the package llvm-22-dev' messages
exits 1 bare cc --route plugin clang -O2 -c a.c 2>messages
has llvm-22-dev messages
bare cc --verbose --icv-semantics runtime clang -O2 -fopenmp -c a.c 2>messages
has 'route: split' messages
never_calls omp_get_max_threads a.o

# A build that fails is not tried again for each file, but is on request.
printf '#!/bin/sh\necho tried >>tries; echo "no library" >&2; exit 1\n' >bare/bin/clang++
chmod +x bare/bin/clang++
for _ in 1 2; do
  launch bare/bin/clang -O2 -fopenmp -c a.c 2>messages
  [ ! -s messages ]
done
[ "$(wc -l <tries)" = 1 ]
exits 1 attributor pass-plugin bare/bin/clang 2>messages
has 'no library' messages
[ "$(wc -l <tries)" = 2 ]

# Nor does a cache that cannot be written stop the optimizer.
XDG_CACHE_HOME=$PWD/a.c launch clang-22 -O2 -fopenmp -c a.c
never_calls omp_get_max_threads a.o
