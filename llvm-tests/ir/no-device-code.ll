; A kernel without device code is an error.
; RUN: not rewrite-ir %s 2>&1 | FileCheck %s

; CHECK: error: host.ll: defines kernel `k`, but has no device code

;--- host.ll
define void @__device_stub__k() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)
