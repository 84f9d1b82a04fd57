# case: with -fopenmp too, a link-time optimizer can see the variables of a runtime that is linked in as bitcode
cat > runtime.c <<'END'
// A small stand-in for the runtime, which does store what it is given.
static int nthreads = 1;
void omp_set_num_threads(int n) { nthreads = n; }
int omp_get_max_threads(void) { return nthreads; }
END
cat > plan.c <<'END'
int omp_get_max_threads(void);
__attribute__((noinline)) int share(int items) { return items / omp_get_max_threads(); }
int half_share(int items) { return share(items / 2); }
END
cat > main.c <<'END'
#include <stdio.h>
void omp_set_num_threads(int n);
int share(int items);

int main(int argc, char **argv) {
  omp_set_num_threads(argc + 1);
  int first = share(120);
  omp_set_num_threads(argc + 3);
  printf("%d %d\n", first, share(120));
}
END
build="clang-22 -O2 -fopenmp -flto -fuse-ld=lld main.c plan.c runtime.c"
$build -o plain && want=$(./plain) || exit 2
"$ATTRIBUTOR" cc --strict $build -o optimized || exit 1
got=$(./optimized)
[ "$got" = "$want" ] || { echo "wanted '$want', got '$got'"; exit 1; }
