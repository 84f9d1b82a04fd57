! case: flang's regions share a team, though each gets its variables through a struct
! env: OMP_NUM_THREADS=1
! env: OMP_NUM_THREADS=3
! calls-after: __kmpc_fork_call <= 1
subroutine mirror(a, b, n)
  integer :: n, i
  integer :: a(n), b(n)
  !$omp parallel do
  do i = 1, n
    a(i) = i * i
  end do
  !$omp parallel do
  do i = 1, n
    b(i) = a(n + 1 - i) - i
  end do
end subroutine

program main
  integer :: a(64), b(64)
  call mirror(a, b, 64)
  print *, b(1), b(64), sum(b)
end program
