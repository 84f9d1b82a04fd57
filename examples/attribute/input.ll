declare ptr @malloc(i64)
declare void @free(ptr)

define void @ping() {
  %block = call ptr @malloc(i64 8)
  call void @pong(ptr %block)
  ret void
}

define void @pong(ptr %block) {
  call void @free(ptr %block)
  call void @ping()
  ret void
}

define void @spin() {
  call void @spin()
  ret void
}

define void @dispatch(ptr %handler) {
  call void %handler()
  ret void
}
