module size_module
  use omp_lib
  implicit none
contains
  integer function team_size()
    call omp_set_num_threads(5)
    team_size = omp_get_max_threads()
  end function
end module
