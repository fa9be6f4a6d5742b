; A finished unit takes a new priority with its own image, but is refused once joined with a fresh one.
; RUN: rewrite-ir %s > once.ll
; RUN: fatlink once.ll --priority 300 -S -o - | FileCheck %s --check-prefix=MOVED
; RUN: sed s/stub__k/stub__fresh/ host.ll | llvm-link once.ll - -o joined.bc
; RUN: not fatlink joined.bc --device device.ptx -o joined.o 2>&1 | FileCheck %s

; MOVED: @__cuda_fatbin = {{.*}}.entry k
; MOVED: @llvm.global_ctors = appending global [1 x {{.*}} i32 300,
; CHECK: error: joined.bc: fatlink has registered only a part of this file
; CHECK-NEXT: >>> `__device_stub__fresh` is not registered

;--- host.ll
define void @__device_stub__k() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .entry k() { ret; }
