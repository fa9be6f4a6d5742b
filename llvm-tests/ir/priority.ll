; Registration, initialisation and patching follow --priority. The user's constructor stays.
; RUN: rewrite-ir %s --priority 500 --managed-init eager | FileCheck %s

; CHECK: @llvm.global_ctors = appending global [4 x
; CHECK-SAME: i32 500, ptr @__cuda_module_ctor,
; CHECK-SAME: i32 501, ptr @__cuda_module_init_ctor,
; CHECK-SAME: i32 502, ptr @__fatlink_patch_ctor,
; CHECK-SAME: i32 65535, ptr @user,

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", align 4
@p = global ptr @x
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @user, ptr null }]
define internal void @user() {
  ret void
}

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
