! case: a getter that is folded was all that kept apart two inlined calls with swapped arguments
module sums
  implicit none
  integer :: a(1000), b(1000)
contains
  subroutine total(p, q)
    integer :: p(1000), q(1000)
    p(1) = sum(q)
  end subroutine
end module
program main
  use sums
  use omp_lib
  implicit none
  integer :: j, k, l
  a = 1
  b = 2
  !$omp parallel num_threads(1)
  j = omp_get_thread_num()
  call total(b, a)
  k = omp_get_thread_num()
  call total(a, b)
  l = omp_get_thread_num()
  call total(b, a)
  !$omp end parallel
  print *, a(1), b(1), j, k, l
end
