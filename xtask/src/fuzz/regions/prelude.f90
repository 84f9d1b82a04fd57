! What every generated program in Fortran uses.
module prelude
  use omp_lib
  implicit none

  type span
    integer :: unused, size
  end type

  ! In harness.cpp, where the optimizer does not see them.
  interface
    subroutine observe(number) bind(c)
      integer(8), value :: number
    end subroutine
    subroutine tally(site, number) bind(c)
      integer, value :: site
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
    call tally(omp_get_thread_num(), int(number, 8))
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
