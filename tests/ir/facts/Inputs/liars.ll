define i32 @percentage() {
  ret i32 100
}

define i32 @bit() {
  ret i32 2
}

define i1 @truth() {
  ret i1 true
}

define ptr @object() {
  ret ptr null
}

define void @stop() {
  ret void
}

declare void @norecurse()

define void @leaf() {
  call void @norecurse()
  ret void
}
