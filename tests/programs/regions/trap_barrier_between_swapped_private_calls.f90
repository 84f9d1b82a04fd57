! case: a barrier between swapped calls on private arrays goes without a fence
module sums
  implicit none
contains
  subroutine total(p, q)
    integer :: p(1000), q(1000)
    p(1) = sum(q)
  end subroutine
  recursive subroutine fill(p, v)
    integer :: p(:), v, half
    half = size(p) / 2
    if (half == 0) then
      p(1) = v
    else
      call fill(p(:half), v)
      call fill(p(half + 1:), v)
    end if
  end subroutine
end module
program main
  use sums
  use omp_lib
  implicit none
  integer :: r(2, 0:1)
  !$omp parallel num_threads(2)
  block
  integer :: a(1000), b(1000)
  call fill(a, 1)
  call fill(b, 2)
  !$omp barrier
  call total(b, a)
  !$omp barrier
  call total(a, b)
  !$omp barrier
  call total(b, a)
  !$omp barrier
  r(1, omp_get_thread_num()) = a(1)
  r(2, omp_get_thread_num()) = b(1)
  end block
  !$omp end parallel
  print *, r
end
