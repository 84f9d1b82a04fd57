; Barriers in flang's IR, as it is after LLVM's inliner. The name of each subroutine says whether
; its barrier goes.
; RUN: split-file %s %t
; RUN: flang -O2 -fopenmp -S -emit-llvm -module-dir %t %t/loops.f90 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -mllvm -inline-threshold=-1000 -o %t/out.ll.before
; RUN: attributor --passes barriers %t/out.ll.before -o %t/out.ll
; RUN: bash %S/Inputs/check_barriers.sh %t/loops.f90 %t/out.ll

;--- loops.f90
subroutine goes_same_index(n, a, b)
  integer :: n, i
  real(8) :: a(n), b(n)
  !$omp parallel
  !$omp do
  do i = 1, n
    a(i) = i
  end do
  !$omp do
  do i = 1, n
    b(i) = a(i) + 1
  end do
  !$omp end parallel
end

subroutine goes_columns(n, a, b)
  integer :: n, i, j
  real(8) :: a(50, n), b(n)
  !$omp parallel
  !$omp do
  do j = 2, n
    do i = 1, 50
      a(i, j) = i
    end do
  end do
  !$omp do
  do j = 2, n
    do i = 2, 50
      b(j) = b(j) + a(i - 1, j)
    end do
  end do
  !$omp end parallel
end

subroutine stays_next_element(n, a, b)
  integer :: n, i
  real(8) :: a(n + 1), b(n)
  !$omp parallel
  !$omp do
  do i = 1, n
    a(i) = i
  end do
  !$omp do
  do i = 1, n
    b(i) = a(i + 1) + 1
  end do
  !$omp end do nowait
  !$omp end parallel
end

! flang calls the dummy `captures(none)`, though the task may use it until the barrier.
subroutine spawn(own, total)
  integer :: own, total
  !$omp task shared(own, total)
  total = own
  !$omp end task
end

subroutine stays_shared_dummy(total)
  integer :: own, total
  !$omp parallel private(own)
  own = 1
  call spawn(own, total)
  !$omp barrier
  !$omp end parallel
end

subroutine stays_rows(a, b)
  integer :: i, j
  real(8) :: a(50, 50), b(50)
  !$omp parallel
  !$omp do
  do j = 1, 50
    do i = 1, 50
      a(i, j) = i
    end do
  end do
  !$omp do
  do j = 1, 50
    do i = 1, 50
      b(j) = b(j) + a(j, i)
    end do
  end do
  !$omp end do nowait
  !$omp end parallel
end
