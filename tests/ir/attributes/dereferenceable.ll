; RUN: attributor --passes dereferenceable %s | opt -S | FileCheck %s

@table = global [100 x i8] zeroinitializer

declare void @may_free()
declare !callback !{!{i64 0, i64 1, i1 false}} void @spawn(ptr, ptr)

; CHECK-LABEL: @accessed(ptr dereferenceable(12) %p)
define i32 @accessed(ptr %p) {
  %field = getelementptr inbounds i8, ptr %p, i64 8
  %value = load i32, ptr %field
  ret i32 %value
}

; CHECK-LABEL: define dereferenceable_or_null(100) ptr @maybe(
define ptr @maybe(i1 %c) {
  br i1 %c, label %some, label %end
some:
  br label %end
end:
  %p = phi ptr [ null, %0 ], [ @table, %some ]
  ret ptr %p
}

; LLVM would make the second load even if %c is false.
; CHECK-LABEL: @read_after_free(ptr %plain, ptr %unordered, i1 %c)
define i32 @read_after_free(ptr %plain, ptr %unordered, i1 %c) {
  store i32 0, ptr %plain
  store i32 0, ptr %unordered
  call void @may_free()
  br i1 %c, label %again, label %end
again:
  %a = load atomic i32, ptr %unordered unordered, align 4
  %b = load i32, ptr %plain
  %sum = add i32 %a, %b
  ret i32 %sum
end:
  ret i32 0
}

; CHECK-LABEL: @awaited(ptr dereferenceable(4) %p)
define internal void @awaited(ptr %p) {
  call void @may_free()
  ret void
}

; CHECK-LABEL: @detached(ptr %p)
define internal void @detached(ptr %p) {
  call void @may_free()
  ret void
}

; CHECK-LABEL: @after_suspension(ptr %p)
define internal void @after_suspension(ptr %p) {
  call void @may_free()
  ret void
}

define internal void @coroutine(ptr %p) presplitcoroutine {
  call void @after_suspension(ptr %p)
  ret void
}

define void @owner() {
  %local = alloca i32
  call void @awaited(ptr %local)
  call void @spawn(ptr @detached, ptr %local)
  call void @coroutine(ptr %local)
  ret void
}

; CHECK-LABEL: define ptr @out_of_bounds_on_the_way(
define ptr @out_of_bounds_on_the_way() {
  %p = getelementptr inbounds [200 x i8], ptr @table, i64 1, i64 -196
  ret ptr %p
}

; CHECK-LABEL: define ptr @null_is_an_address(
define ptr @null_is_an_address(i1 %c) null_pointer_is_valid {
  br i1 %c, label %some, label %end
some:
  br label %end
end:
  %p = phi ptr [ null, %0 ], [ @table, %some ]
  store i8 1, ptr %p
  ret ptr %p
}

; Without `inbounds`, only an access of the first byte puts the pointer in the object.
; CHECK-LABEL: @wrapping_steps(ptr dereferenceable(12) %anchored, ptr %loose)
define void @wrapping_steps(ptr %anchored, ptr %loose) {
  %a = getelementptr i8, ptr %anchored, i64 8
  %b = getelementptr i8, ptr %loose, i64 8
  store i32 0, ptr %a
  store i32 0, ptr %b
  store i8 0, ptr %anchored
  ret void
}

; LLVM may move the load above the store and the branch.
; CHECK-LABEL: @read_after_a_store(ptr dereferenceable(4) %p, i1 %c)
define i32 @read_after_a_store(ptr %p, i1 %c) {
  store i64 0, ptr %p
  call void @may_free()
  br i1 %c, label %again, label %end
again:
  store i32 0, ptr %p
  %field = getelementptr inbounds i8, ptr %p, i64 4
  %value = load i32, ptr %field
  ret i32 %value
end:
  ret i32 0
}
