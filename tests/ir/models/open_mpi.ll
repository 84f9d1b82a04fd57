; Open MPI's communicators are pointers.
; RUN: attributor --model mpi %s | FileCheck %s

@ompi_mpi_comm_world = external global i8
@ompi_mpi_comm_self = external global i8

declare i32 @MPI_Comm_rank(ptr, ptr)
declare i32 @MPI_Barrier(ptr)
declare void @use(ptr, ptr, ptr)

; CHECK-LABEL: @ranks(
; CHECK: @MPI_Comm_rank(ptr @ompi_mpi_comm_world,
; CHECK: @MPI_Comm_rank(ptr @ompi_mpi_comm_self,
; CHECK-NOT: @MPI_Comm_rank(
define void @ranks() {
  %first = alloca i32
  %alone = alloca i32
  %again = alloca i32
  call i32 @MPI_Comm_rank(ptr @ompi_mpi_comm_world, ptr %first)
  call i32 @MPI_Comm_rank(ptr @ompi_mpi_comm_self, ptr %alone)
  call i32 @MPI_Barrier(ptr @ompi_mpi_comm_world)
  call i32 @MPI_Comm_rank(ptr @ompi_mpi_comm_world, ptr %again)
  call void @use(ptr %first, ptr %alone, ptr %again)
  ret void
}
