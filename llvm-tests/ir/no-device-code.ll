; A kernel, or a device variable that host code uses, without device code is an error.
; RUN: not rewrite-ir %s 2>&1 | FileCheck %s
; RUN: not fatlink variable.ll -o a.o 2>&1 | FileCheck %s --check-prefix=VARIABLE

; VARIABLE: error: variable.ll: defines variable `used`, but has no device code
; CHECK: error: host.ll: defines kernel `k`, but has no device code

;--- host.ll
define void @__device_stub__k() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- variable.ll
@shared = internal global i32 undef
@used = internal global i32 undef
@pointer = global ptr @used
