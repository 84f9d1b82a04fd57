# case: flang -fopenmp-simd sets the module flag "openmp" but links no runtime, so the routines are the program's stubs
cat > stubs.c <<'END'
void omp_set_dynamic(int on) {}
int omp_get_dynamic(void) { return 0; }
END
cat > a.f90 <<'END'
program main
  use omp_lib
  logical :: dynamic
  call omp_set_dynamic(.true.)
  dynamic = omp_get_dynamic()
  print *, dynamic
end program
END
clang-22 -O2 -c stubs.c && flang-22 -O2 -fopenmp-simd a.f90 stubs.o -o plain && want=$(./plain) || exit 2
"$ATTRIBUTOR" cc --strict flang-22 -O2 -fopenmp-simd a.f90 stubs.o -o optimized || exit 1
got=$(./optimized)
[ "$got" = "$want" ] || { echo "wanted '$want', got '$got'"; exit 1; }
