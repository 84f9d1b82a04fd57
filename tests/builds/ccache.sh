# A hit skips the optimizer, and objects made with other options are kept apart.
# routes: plugin split
write_getter_program a.c
export CCACHE_DIR=$PWD/cache
ln -s "$(command -v ccache)" clang-22
for compiler in "ccache $(command -v clang-22)" ./clang-22; do
  ccache --clear
  $compiler -O2 -fopenmp -c a.c
  calls omp_get_max_threads a.o
  for _ in miss hit; do
    rm a.o
    launch --remarks-output "my remarks.yaml" $compiler -O2 -fopenmp -c a.c
    never_calls omp_get_max_threads a.o
    echo $([ -f "my remarks.yaml" ] && echo miss || echo hit) >>outcomes
    rm -f "my remarks.yaml"
  done
  launch --passes none $compiler -O2 -fopenmp -c a.c
  calls omp_get_max_threads a.o
done
[ "$(echo $(cat outcomes))" = "miss hit miss hit" ]
