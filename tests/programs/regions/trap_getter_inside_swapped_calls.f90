! case: getters in a procedure and in a wrapper were all that kept inlined calls with swapped arguments apart
module sums
  use omp_lib
  implicit none
  integer :: a(1000), b(1000), seen = 0
contains
  subroutine total(p, q)
    integer :: p(1000), q(1000)
    p(1) = sum(q)
  end subroutine
  subroutine total_on_thread(p, q)
    integer :: p(1000), q(1000)
    seen = seen + omp_get_thread_num()
    p(1) = sum(q)
  end subroutine
  integer function me()
    me = omp_get_thread_num()
  end function
end module
program main
  use sums
  implicit none
  integer :: j, k
  a = 1
  b = 2
  !$omp parallel num_threads(1)
  call total_on_thread(b, a)
  call total_on_thread(a, b)
  call total_on_thread(b, a)
  !$omp end parallel
  print *, a(1), b(1), seen
  !$omp parallel num_threads(1)
  call total(b, a)
  j = me()
  call total(a, b)
  k = me()
  call total(b, a)
  !$omp end parallel
  print *, a(1), b(1), j, k
end
