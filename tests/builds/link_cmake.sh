# With only the launcher added, a getter behind a wrapper in a static library leaves a loop.
cp "$HERE"/whole_program/* .
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(loop C)
add_library(runtime SHARED counter.c)
add_library(wrapper STATIC wrapper.c)
target_compile_options(wrapper PUBLIC -fopenmp)
add_executable(loop loop.c)
target_link_libraries(loop wrapper runtime)
END
build() {
  rm -rf build
  cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=clang-22 \
    -DCMAKE_C_FLAGS="$1" -DCMAKE_EXE_LINKER_FLAGS="-fuse-ld=$2" "${@:3}" >&2
  ninja -C build >&2
  ninja -C build | has "no work to do"
  echo $(build/loop)
}
launcher=(-DCMAKE_C_{COMPILER,LINKER}_LAUNCHER="attributor;cc")
[ "$(build -flto lld)" = "1500 asked 1000" ]
for linker in lld bfd gold; do
  [ "$(build -flto $linker "${launcher[@]}")" = "1500 asked 1" ]
done
[ "$(build -flto=thin lld "${launcher[@]}")" = "1500 asked 1" ]
[ "$(build -flto=thin bfd "${launcher[@]}")" = "1500 asked 1000" ]
