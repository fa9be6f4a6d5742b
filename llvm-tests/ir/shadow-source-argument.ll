; An undef host variable is no shadow just because it is the source of a copy.
; RUN: not rewrite-ir %s 2>&1 | FileCheck %s

; CHECK-NOT: host_only
; CHECK: error: variable `lost` is missing from the device code
; CHECK-NOT: host_only

;--- host.ll
@lost = internal global i32 undef
@host_only = global i32 undef
define void @f() {
  call i32 @cudaMemcpyToSymbol(ptr @lost, ptr @host_only)
  ret void
}
declare i32 @cudaMemcpyToSymbol(ptr, ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .entry k() { ret; }
