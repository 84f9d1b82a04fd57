# If the optimizer fails or is killed, the compilation goes on with a warning; --strict fails.
write_getter_program a.c
cp "$(command -v attributor)" optimizer
lenient=$(./optimizer pass-plugin clang-22)
strict=$(./optimizer pass-plugin --strict clang-22)
clang-22 -O2 -g -fopenmp -c a.c -o plain.o

# Puts a script in the optimizer's place.
fails_as() {
  rm -f optimizer a.o
  printf '#!/bin/sh\n%s\n' "$2" >optimizer
  chmod +x optimizer
  clang-22 -O2 -g -fopenmp -Werror -fpass-plugin="$lenient" -c a.c 2>messages
  has "warning: a.c is compiled without attributor: $1" messages
  cmp plain.o a.o
  rm a.o
  exits 1 clang-22 -O2 -g -fopenmp -fpass-plugin="$strict" -c a.c 2>messages
  has "error: attributor failed on a.c: $1" messages
  [ ! -e a.o ]
}
fails_as 'the optimizer was killed by signal 9' 'head -5; kill -KILL $$'
fails_as 'the optimizer ended with status 0 and no answer' true
fails_as 'out of luck' 'echo out of luck; exit 1'
fails_as 'LLVM cannot read the result' 'cat; echo nonsense'
fails_as "the result does not pass LLVM's verifier" 'sed "s/^  ret i32 .*/  %self = add i32 %self, 1\n&/"'
rm optimizer
clang-22 -O2 -fpass-plugin="$lenient" -c a.c 2>messages
has 'cannot run' messages

# The same holds in flang, and in the linker.
cp "$(command -v attributor)" optimizer
in_flang=$(./optimizer pass-plugin --strict flang-22)
rm optimizer
echo end >b.f90
exits 1 flang-22 -O2 -fpass-plugin="$in_flang" -c b.f90
[ ! -e b.o ]
exits 1 clang-22 -O2 -fopenmp -flto -fuse-ld=lld -Wl,--load-pass-plugin="$strict" a.c
[ ! -e a.out ]

# A compiler that crashes with the plugin runs again without it.
printf '#!/bin/sh\ncase "$*" in *-fpass-plugin*) kill -SEGV $$;; esac\nexec clang-22 "$@"\n' >fragile
chmod +x fragile
attributor cc ./fragile -O2 -fopenmp -c a.c 2>messages
has 'warning: compiled without attributor' messages
calls omp_get_max_threads a.o
exits 1 launch ./fragile -O2 -fopenmp -c a.c
[ ! -e a.o ]
