declare void @log_set_level(i32)
declare i32 @log_level()
declare void @log_write(i32, ptr)

define i32 @start(ptr %banner) {
  call void @log_set_level(i32 1)
  call void @log_set_level(i32 9)
  call void @log_write(i32 3, ptr %banner)
  %level = call i32 @log_level()
  ret i32 %level
}
