; A unit that only launches gets nothing, and its device file is not opened. The inlined launch
; and the available_externally copy are not definitions.
; RUN: rewrite-ir %s --device absent.cubin | FileCheck %s --implicit-check-not=__cuda --implicit-check-not=global_ctors

; CHECK: define void @caller()

;--- host.ll
define void @caller() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
define available_externally void @__device_stub__t() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__t, ptr null, ptr null, ptr null)
  ret void
}
declare void @__device_stub__k()
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)
