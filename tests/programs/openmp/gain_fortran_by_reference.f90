! case: without omp_lib the arguments go by reference, and printing changes no setting
! gains-with: --icv-semantics runtime
! calls-after: omp_get_max_threads_ <= 0
! calls-after: omp_get_dynamic_ <= 0
program by_reference
  implicit none
  integer, external :: omp_get_max_threads
  logical, external :: omp_get_dynamic
  integer :: n
  call omp_set_dynamic(.true.)
  call omp_set_num_threads(0)
  print *, 'threads', omp_get_max_threads()
  n = command_argument_count() + 3
  call omp_set_dynamic(.false.)
  call omp_set_num_threads(n)
  n = 9
  print *, n
  print *, omp_get_max_threads(), omp_get_dynamic()
end program
