#!/bin/bash
# case: a task of another file reads and writes a dummy argument, although flang marks that captures(none)
set -eu
cat > spawning.f90 <<'END'
module spawning
  implicit none
contains
  subroutine total_later(values, result)
    integer :: values(200), result
    !$omp task shared(values, result)
    result = sum(values)
    !$omp end task
  end subroutine
  subroutine set_later(x, go, done)
    integer :: x, go, done
    !$omp task shared(x, go, done)
    block
      integer :: seen
      do
        !$omp atomic read seq_cst
        seen = go
        if (seen == 1) exit
      end do
      x = 7
      !$omp atomic write seq_cst
      done = 1
    end block
    !$omp end task
  end subroutine
end module
END
cat > barrier.f90 <<'END'
program main
  use spawning
  use omp_lib
  implicit none
  integer :: totals(0:1)
  totals = 0
  !$omp parallel num_threads(2)
  block
    integer :: values(200)
    values = 1
    call total_later(values, totals(omp_get_thread_num()))
    !$omp barrier
    !$omp barrier
  end block
  !$omp end parallel
  print *, totals
end
END
cat > capture.f90 <<'END'
program main
  use spawning
  implicit none
  !$omp parallel num_threads(2)
  !$omp master
  call run
  !$omp end master
  !$omp end parallel
contains
  subroutine run
    integer :: x, go, done, i, seen, out(4)
    x = 1; go = 0; done = 0
    call set_later(x, go, done)
    !$omp parallel num_threads(1) private(seen, i)
    !$omp atomic write seq_cst
    go = 1
    do i = 1, 4
      do
        !$omp atomic read seq_cst
        seen = done
        if (seen == 1) exit
      end do
      out(i) = x
    end do
    !$omp end parallel
    !$omp taskwait
    print *, out
  end subroutine
end
END
flang-new-22 -O2 -fopenmp -c spawning.f90 || exit 2
for program in barrier capture; do
  build=(flang-new-22 -O2 -fopenmp "$program.f90" spawning.o)
  "${build[@]}" -o plain && ./plain > expected || exit 2
  "$ATTRIBUTOR" cc --strict "${build[@]}" -o ours
  ./ours | diff expected -
done
