! case: a barrier keeps apart two inlined calls with swapped arguments, whose type tags hold for one call
module sums
  implicit none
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
  integer :: a(1000, 0:63), b(1000, 0:63), me
  a = 1
  b = 2
  !$omp parallel private(me) num_threads(2)
  me = omp_get_thread_num()
  call total(b(:, me), a(:, me))
  !$omp barrier
  call total(a(:, me), b(:, me))
  !$omp barrier
  call total(b(:, me), a(:, me))
  !$omp end parallel
  print *, a(1, 0), b(1, 0)
end
