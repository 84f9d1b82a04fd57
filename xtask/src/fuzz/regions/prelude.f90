! What every generated program in Fortran uses.
module prelude
  use omp_lib
  implicit none

  integer :: noted(0:3) = 0

  type span
    integer :: unused, size
  end type

  ! In harness.cpp, where the optimizer does not see it.
  interface
    subroutine observe(number) bind(c)
      integer(8), value :: number
    end subroutine
  end interface
contains
  subroutine fill(array, seed)
    integer :: array(64), seed, i
    do i = 1, 64
      array(i) = iand(i * i * 31 + seed * 977 + i, 4095)
    end do
  end subroutine

  subroutine show(array)
    integer :: array(64), i
    integer(8) :: digest
    digest = 0
    do i = 1, 64
      digest = mod(digest * 1000003 + array(i), 1099511627689_8)
    end do
    call observe(digest)
  end subroutine

  subroutine note(number)
    integer, value :: number
    call observe(int(number, 8))
  end subroutine

  subroutine note_thread(number)
    integer, value :: number
    noted(omp_get_thread_num()) = noted(omp_get_thread_num()) + number * 2 + 1
  end subroutine

  integer function thread_notes()
    thread_notes = noted(0) + 5 * noted(1) + 25 * noted(2) + noted(3)
  end function

  subroutine blend(place, other)
    integer :: place, other
    place = iand(place * 3 + other, 65535)
  end subroutine

  pure integer function get(place)
    integer, intent(in) :: place
    get = place
  end function

  subroutine put(place, number)
    integer :: place
    integer, value :: number
    place = number
  end subroutine

  subroutine exchange(first, second)
    integer, pointer :: first(:), second(:), old(:)
    old => first
    first => second
    second => old
  end subroutine
end module
