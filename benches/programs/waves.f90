! Waves in a shallow basin, with the three usual kinds of array in regions: allocatables of a module,
! assumed-shape dummies and explicit-shape dummies.
module basin
  implicit none
  real(8), allocatable :: height(:, :), east(:, :), north(:, :)
contains
  subroutine accelerate(h, u, v, step)
    real(8), intent(in) :: h(:, :), step
    real(8), intent(inout) :: u(:, :), v(:, :)
    integer :: i, j
    !$omp parallel do private(i)
    do j = 1, size(h, 2) - 1
      do i = 1, size(h, 1) - 1
        u(i, j) = u(i, j) - step * (h(i + 1, j) - h(i, j))
        v(i, j) = v(i, j) - step * (h(i, j + 1) - h(i, j))
      end do
    end do
  end subroutine

  subroutine flow(n, h, u, v, step)
    integer, intent(in) :: n
    real(8), intent(inout) :: h(n, n)
    real(8), intent(in) :: u(n, n), v(n, n), step
    integer :: i, j
    !$omp parallel do private(i)
    do j = 2, n
      do i = 2, n
        h(i, j) = h(i, j) - step * (u(i, j) - u(i - 1, j) + v(i, j) - v(i, j - 1))
      end do
    end do
  end subroutine

  subroutine damp(n, factor, peak)
    integer, intent(in) :: n
    real(8), intent(in) :: factor
    real(8), intent(inout) :: peak
    integer :: i, j
    !$omp parallel private(i)
    !$omp do
    do j = 1, n
      do i = 1, n
        east(i, j) = factor * east(i, j)
        north(i, j) = factor * north(i, j)
      end do
    end do
    !$omp do reduction(max: peak)
    do j = 1, n
      do i = 1, n
        peak = max(peak, abs(height(i, j)))
      end do
    end do
    !$omp end parallel
  end subroutine
end module

program waves
  use basin
  implicit none
  integer, parameter :: n = 200
  integer :: i, round
  real(8) :: peak = 0
  allocate(height(n, n), east(n, n), north(n, n), source=0d0)
  do i = 1, n
    height(i, mod(7 * i, n) + 1) = 0.01d0 * i
  end do
  do round = 1, 200
    call accelerate(height, east, north, 0.2d0)
    call flow(n, height, east, north, 0.2d0)
    call damp(n, 0.999d0, peak)
  end do
  print '(a, 2es25.16)', 'checksum', sum(height**2), peak
end program
