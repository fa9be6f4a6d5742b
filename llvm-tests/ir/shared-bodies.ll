; Stubs of one layout share a body, and each reads a byte of its own so that no linker folds them.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK-LABEL: define void @__device_stub__a()
; CHECK-NEXT: load volatile i8, ptr @__fatlink_marks
; CHECK-NEXT: tail call void @__cuda_launch(ptr nest @__device_stub__a)
; CHECK-LABEL: define void @__device_stub__b()
; CHECK-NEXT: load volatile i8, ptr getelementptr (i8, ptr @__fatlink_marks, i64 1)
; CHECK-NEXT: tail call void @__cuda_launch(ptr nest @__device_stub__b)
; CHECK: define internal void @__cuda_launch(ptr nest [[KEY:%.*]])
; CHECK-NEXT: call i32 @cudaLaunchKernel(ptr [[KEY]],

;--- host.ll
define void @__device_stub__a() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__a, ptr null, ptr null, ptr null)
  ret void
}
define void @__device_stub__b() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__b, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .entry a() { ret; }
.visible .entry b() { ret; }
