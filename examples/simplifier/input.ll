declare i32 @pool_size_class(i32)
declare void @pool_reserve_large(i32)

define internal i32 @reserve(i32 %bytes) {
entry:
  %class = call i32 @pool_size_class(i32 %bytes)
  %is_large = icmp eq i32 %class, 8
  br i1 %is_large, label %large, label %done

large:
  call void @pool_reserve_large(i32 %bytes)
  br label %done

done:
  %pool = phi i32 [ %class, %entry ], [ -1, %large ]
  ret i32 %pool
}

define i32 @pool_of_node() {
  %pool = call i32 @reserve(i32 40)
  ret i32 %pool
}
