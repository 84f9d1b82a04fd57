define internal i8 @offset(i8 %bucket) {
  %bytes = mul i8 %bucket, 2
  ret i8 %bytes
}

define i8 @slot(i8 noundef %hash) {
  %bucket = urem i8 %hash, 100
  %slot = call i8 @offset(i8 %bucket)
  ret i8 %slot
}
