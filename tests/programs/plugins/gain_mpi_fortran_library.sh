#!/bin/bash
# case: on MPICH's Fortran library, a loop asks for the rank and the size once
cat > rows.f90 <<'END'
program rows
  implicit none
  integer, parameter :: world = 1140850688
  integer :: i, rank, ranks, status, owned
  call mpi_init(status)
  owned = 0
  do i = 1, 100
    call mpi_comm_rank(world, rank, status)
    call mpi_comm_size(world, ranks, status)
    if (mod(i, ranks) == rank) owned = owned + i
  end do
  if (rank == 0) print *, owned, status
  call mpi_finalize(status)
end program
END
cat > count.c <<'END'
#include <stdlib.h>
void __real_mpi_comm_rank_(int *, int *, int *);
void __wrap_mpi_comm_rank_(int *comm, int *rank, int *status) {
  static int calls;
  if (++calls > 1) abort();
  __real_mpi_comm_rank_(comm, rank, status);
}
END
export UCX_TLS=self,sm
clang-22 -c count.c && flang-22 -O2 rows.f90 -lmpichfort -o plain && mpiexec.mpich -n 2 ./plain > plain.txt || exit 2
"$ATTRIBUTOR" cc --strict --model mpi flang-22 -O2 rows.f90 count.o -Wl,--wrap=mpi_comm_rank_ -lmpichfort -o ours || exit 1
mpiexec.mpich -n 2 ./ours > ours.txt && cmp plain.txt ours.txt
