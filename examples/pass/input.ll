declare void @gc_push(ptr)
declare void @gc_pop()
declare ptr @gc_alloc(i64)
declare i64 @strlen(ptr) nosync nounwind willreturn memory(argmem: read)

; Its only caller never asks for a copy, so the allocation is dead and the roots are deleted.
define internal i64 @length(ptr %text, i1 %copies) {
entry:
  call void @gc_push(ptr %text)
  br i1 %copies, label %copy, label %measure

copy:
  %new = call ptr @gc_alloc(i64 8)
  br label %measure

measure:
  %length = call i64 @strlen(ptr %text)
  call void @gc_pop()
  ret i64 %length
}

; This one allocates, so it keeps its roots.
define ptr @make_room(ptr %text) {
  call void @gc_push(ptr %text)
  %length = call i64 @length(ptr %text, i1 false)
  %room = call ptr @gc_alloc(i64 %length)
  call void @gc_pop()
  ret ptr %room
}
