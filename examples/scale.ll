define internal i32 @scale(i32 %n) {
entry:
  %big = icmp ugt i32 %n, 100
  br i1 %big, label %clamp, label %done
clamp:
  br label %done
done:
  %m = phi i32 [ 100, %clamp ], [ %n, %entry ]
  %r = shl i32 %m, 1
  ret i32 %r
}

define i32 @pick(i1 %wide) {
entry:
  %n = select i1 %wide, i32 8, i32 2
  %r = call i32 @scale(i32 %n)
  ret i32 %r
}
