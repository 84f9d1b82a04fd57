! case: flang's reductions and static loops in a loop give the same
! env: OMP_NUM_THREADS=1
! env: OMP_NUM_THREADS=3 KMP_FORCE_REDUCTION=tree KMP_CONSISTENCY_CHECK=all
program rounds
  integer :: i, round, top, bins(3), width, last
  real(8) :: total
  complex(8) :: turn
  width = 20 + command_argument_count()
  total = 0; top = 0; bins = 0; turn = 0
  !$omp parallel private(round)
  do round = 1, 5
    !$omp do reduction(+:total, turn) reduction(max:top) lastprivate(last)
    do i = 1, width
      if (mod(i, 3) /= 0) total = total + i
      turn = turn + cmplx(i, round, 8)
      top = max(top, i * round)
      last = i + round
    end do
    !$omp single
    if (round == 3) width = 2
    !$omp end single
  end do
  !$omp end parallel
  !$omp parallel do reduction(+:bins)
  do i = 1, 30
    bins(mod(i, 3) + 1) = bins(mod(i, 3) + 1) + i
  end do
  print *, total, turn, top, last, bins
end program
