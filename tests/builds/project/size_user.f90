integer(c_int) function size_in_fortran() bind(c)
  use iso_c_binding
  use size_module
  implicit none
  size_in_fortran = team_size()
end function
