# What the launcher does with a command that links bitcode.
cp "$HERE"/whole_program/* .
clang-22 -O2 -c counter.c
clang-22 -O2 -fopenmp -flto -c loop.c wrapper.c
llvm-ar-22 rc libwrapper.a wrapper.o
inputs=(loop.o libwrapper.a counter.o)
is_hoisted() { [ "$(echo $(./a.out))" = "1500 asked 1" ] && rm a.out; }
quietly() { attributor cc --strict "$@" 2>log && [ ! -s log ]; }

for linker in lld bfd gold; do
  clang=(clang-22 -O2 -flto -fuse-ld=$linker)
  for route in plugin split; do
    quietly --route $route "${clang[@]}" -fopenmp loop.c wrapper.c counter.o
    is_hoisted
  done
  printf '%s\n' "${inputs[@]}" >inputs.rsp
  quietly --remarks-output remarks-$linker/ "${clang[@]}" -Wl,@inputs.rsp \
    -Wl,-Map=map,--dependency-file=depends
  is_hoisted
  has counter.o map
  for file in a.out: "${inputs[@]}"; do has "$file" depends; done
  lacks attributor- depends
  has omp_get_max_threads remarks-$linker/a.out-*.opt.yaml
  quietly --remarks-output $linker.yaml "${clang[@]}" "${inputs[@]}"
  has omp_get_max_threads $linker.yaml

  # An error is the linker's own, and is shown once.
  exits 1 attributor cc "${clang[@]}" loop.o 2>log
  exits 1 "${clang[@]}" loop.o 2>expected
  [ "$(grep -c thread_count log)" = "$(grep -c thread_count expected)" ]
  lacks attributor log

  attributor cc --strict "${clang[@]}" -O0 "${inputs[@]}" 2>log
  has "a.out is linked without attributor: it does not optimize" log
  attributor cc "${clang[@]}" -O0 "${inputs[@]}" 2>log
  [ ! -s log ]
done

# lld takes bitcode without being asked to.
quietly clang-22 -fuse-ld=lld "${inputs[@]}"
is_hoisted

# An lld of another release cannot load the plugin.
printf '#!/bin/sh\ncase "$*" in *--version) echo "LLD 22.0.99 (compatible with GNU linkers)" ;; *) exec ld.lld-22 "$@" ;; esac\n' >other.lld
chmod +x other.lld
attributor cc --strict clang-22 -O2 -flto -fuse-ld=lld --ld-path=./other.lld "${inputs[@]}" 2>log
has "lld is of LLVM 22.0.99" log

# A linker that rejects the optimized program.
printf '#!/bin/sh\ncase "$*" in *emit-llvm*) ;; *program.bc*) exit 1 ;; esac\nexec ld "$@"\n' >picky
chmod +x picky
attributor cc clang-22 -O2 -flto --ld-path=./picky "${inputs[@]}" 2>log
has "without attributor" log
./a.out | has "asked 1000"
exits 1 attributor cc --strict clang-22 -O2 -flto --ld-path=./picky "${inputs[@]}"
[ ! -e a.out ]

# A failure of our own step, here of a tool that lies beside the linker's plugin.
mkdir -p broken/bin broken/lib
ln -s "$(clang-22 -print-resource-dir)/../../LLVMgold.so" broken/lib
ln -s /bin/false broken/bin/llvm-dis
own_plugin=(clang-22 -O2 -Wl,-plugin,broken/lib/LLVMgold.so,-plugin-opt=O2 "${inputs[@]}")
exits 1 attributor cc --strict "${own_plugin[@]}"
[ ! -e a.out ]
attributor cc "${own_plugin[@]}" 2>log
grep "^warning" log | has "llvm-dis failed"
./a.out | has "asked 1000"

# ThinLTO's cache keeps apart what was built with other options, or without attributor.
write_getter_program getter.c
clang-22 -O2 -fopenmp -flto=thin -c getter.c
thin=(clang-22 -O2 -fopenmp -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=cache getter.o)
for round in cold warm; do
  "${thin[@]}"
  calls omp_get_max_threads a.out
  launch "${thin[@]}"
  never_calls omp_get_max_threads a.out
  quietly "${thin[@]}"
  calls omp_get_max_threads a.out
done

# A runtime that is linked as bitcode is code like any other.
clang-22 -O2 -flto -c counter.c -o runtime.o
llvm-ar-22 rc libruntime.a runtime.o
for linker in lld bfd gold; do
  quietly clang-22 -O2 -flto -fuse-ld=$linker loop.o libwrapper.a libruntime.a
  [ "$(echo $(./a.out))" = "1500 asked 1000" ]
done
