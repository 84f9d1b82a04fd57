# Remarks point into the source, and LLVM's own tool reads them.
cat >"it's.c" <<'END'
#include <omp.h>
void unknown(void);
int folded(void) {
  omp_set_num_threads(3);
  return omp_get_max_threads();
}
int blocked(void) {
  omp_set_num_threads(3);
  unknown();
  return omp_get_max_threads();
}
END
clang-22 -O2 -g -fopenmp -Xclang -disable-llvm-passes -S -emit-llvm "it's.c" -o a.ll
attributor --icv-semantics runtime a.ll -disable-output --remarks --remarks-output a.yaml 2>shown
has "--> it's.c:5:10" shown
has "10 |   return omp_get_max_threads();" shown
has "9 |   unknown();" shown
lacks $'\e' shown
llvm-remarkutil-22 yaml2bitstream a.yaml -o a.bitstream
llvm-remarkutil-22 bitstream2yaml a.bitstream -o b.yaml
[ "$(grep -c '^--- ' a.yaml)" = "$(grep -c '^--- ' b.yaml)" ]
has '--- !Passed' b.yaml
has '--- !Missed' b.yaml

attributor --icv-semantics runtime a.ll -disable-output -passes=openmp-opt -pass-remarks=openmp-opt 2>shown
has "remark: it's.c:5:10: " shown
lacks "it's.c:10:10" shown
attributor --icv-semantics runtime a.ll -disable-output -pass-remarks=inline 2>shown
[ ! -s shown ]

attributor --icv-semantics runtime a.ll --diff >changes
grep -q '^-.*call i32 @omp_get_max_threads' changes
has '+  ret i32 3' changes

# The launcher finds source lines without -g, and leaves no debug information behind.
mkdir remarks
launch --remarks --remarks-output remarks clang-22 -O2 -fopenmp -c "it's.c" -o a.o 2>shown
has "5 |   return omp_get_max_threads();" shown
has 'Line: 5' remarks/*.opt.yaml
llvm-readelf-22 --sections a.o | lacks .debug_

# A getter that is replaced is not also said to stay.
cat >set.ll <<'END'
declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
define i32 @four() {
  call void @omp_set_num_threads(i32 4)
  %threads = call i32 @omp_get_max_threads()
  ret i32 %threads
}
END
attributor --icv-semantics runtime set.ll --remarks 2>shown | lacks 'call i32 @omp_get_max_threads'
has omp_get_max_threads shown
lacks getter-kept shown
