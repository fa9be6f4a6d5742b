; A pair that is already lowered is registered by its pointer, with the size of the object.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK: @__cuda_table = {{.*}} { ptr @x, ptr null, ptr null, i64 4,
; CHECK: @llvm.global_ctors = {{.*}} i32 201, ptr @__cuda_module_init_ctor
; CHECK: @x.init = alias ptr (ptr, ptr), ptr @__cuda_managed_init
; CHECK: load atomic ptr, ptr @x

;--- host.ll
@x.managed = global i32 1
@x = externally_initialized global ptr null
define ptr @address() {
  %p = load ptr, ptr @x
  ret ptr %p
}

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
