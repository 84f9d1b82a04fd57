! case: serial code rounds as the thread that forks does, even where libomp does not copy the mode
! env: OMP_NUM_THREADS=3 KMP_INHERIT_FP_CONTROL=false
! env: OMP_NUM_THREADS=3
subroutine divide(cells, x)
  real(8) :: cells(3), x(2), ratio
  integer :: i
  integer, save :: marks(3)
  !$omp parallel do
  do i = 1, 3
    marks(i) = i
  end do
  ratio = x(1) / x(2)
  !$omp parallel do firstprivate(ratio)
  do i = 1, 3
    cells(i) = merge(ratio, 0d0, marks(i) == i)
  end do
end subroutine

program main
  use ieee_arithmetic
  real(8) :: cells(3), x(2)
  integer :: round
  x = [1, 3 + command_argument_count()]
  do round = 1, 2 + command_argument_count()
    if (round == 2) call ieee_set_rounding_mode(ieee_up)
    call divide(cells, x)
  end do
  print *, cells(2) == cells(1), cells(3) == cells(1)
end program
