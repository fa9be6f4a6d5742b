; flang 22 cannot emit this query, so the IR is written by hand. The built-in one follows the context,
; starts none by itself, and is not merged across the calls that change it.
; RUN: for passes in verify 'default<O3>'; do
; RUN:   fatlink --builtin-cuf-runtime %s --passes $passes -o a.o
; RUN:   clang -no-pie a.o %model -o a
; RUN:   ./a | grep -x '0 0 1 0'
; RUN:   MODEL_NO_GPU=1 ./a | grep -x '0 0 0 0'
; RUN: done
; RUN: clang -no-pie a.o %cudart -o a
; RUN: CUDA_VISIBLE_DEVICES= ./a | grep -x '0 0 0 0'
target triple = "x86_64-pc-linux-gnu"
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"

define internal i32 @active() {
  %active = call zeroext i1 @_FortranACUFDeviceIsActive()
  %number = zext i1 %active to i32
  ret i32 %number
}

define i32 @main() {
  %at_start = call i32 @active()
  %again = call i32 @active()
  call i32 @cudaDeviceSynchronize()
  %started = call i32 @active()
  call i32 @cudaDeviceReset()
  %after_reset = call i32 @active()
  call i32 (ptr, ...) @printf(ptr @format, i32 %at_start, i32 %again, i32 %started, i32 %after_reset)
  ret i32 0
}

declare zeroext i1 @_FortranACUFDeviceIsActive()
declare i32 @cudaDeviceSynchronize()
declare i32 @cudaDeviceReset()
declare i32 @printf(ptr, ...)
