; RUN: opt -S -passes=globalopt %s | FileCheck %s

; CHECK: @only_read = internal constant
; CHECK: @given_away = internal global
; CHECK: @visible = global
@only_read = internal global [2 x i32] [i32 1, i32 2]
@given_away = internal global i32 0
@visible = global i32 0
@only_written = internal global i32 0

; CHECK-LABEL: @uses(
; CHECK-NOT: @only_written
; CHECK: store ptr @given_away
define i32 @uses(i64 %i, ptr %out) {
  store i32 1, ptr @only_written
  store ptr @given_away, ptr %out
  %place = getelementptr i32, ptr @only_read, i64 %i
  %v = load i32, ptr %place
  ret i32 %v
}
