# A CMake and Ninja project in C, C++ and Fortran, in a folder with a space in its name.
# routes: plugin split
cp -r "$HERE/project" "my project"
options=()
for language in C=clang-22 CXX=clang++-22 Fortran=flang-22; do
  options+=("-DCMAKE_${language%=*}_COMPILER=${language#*=}")
  options+=("-DCMAKE_${language%=*}_COMPILER_LAUNCHER=attributor;cc;--strict;--icv-semantics;runtime")
done
cmake -G Ninja -S "my project" -B "my build" "${options[@]}"
cd "my build"
ninja
[ "$(./teams)" = "3 4 4 5" ]
calls omp_set_num_threads teams
never_calls omp_get_max_threads teams

ninja | has "no work to do"
sed -i 's/TEAM_SIZE 3/TEAM_SIZE 1/' "../my project/size.h"
ninja
[ "$(./teams)" = "1 2 2 5" ]
