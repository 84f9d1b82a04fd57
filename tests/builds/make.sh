# A parallel Makefile build, with depfiles and a Fortran module.
# routes: plugin split
cp "$HERE"/project/* .
ATTRIBUTOR_FLAGS+=" --strict --icv-semantics runtime"
build() {
  make -j4 CC="attributor cc clang-22" CXX="attributor cc clang++-22" FC="attributor cc flang-22" "$@"
}
build
[ "$(./teams)" = "3 4 4 5" ]
never_calls omp_get_max_threads teams

build --question
sed -i 's/TEAM_SIZE 3/TEAM_SIZE 1/' size.h
build
[ "$(./teams)" = "1 2 2 5" ]
