; Marked variables take clang's own form, with the initial values of the device code and no init constructor.
; A comdat keeps its name.
; RUN: rewrite-ir %s --default-arch gfx90a | FileCheck %s --implicit-check-not=init_ctor

; CHECK: @x.managed = internal global i32 1, align 4
; CHECK: @arr.managed = internal global [8 x float] zeroinitializer, align 16
; CHECK: @_Z1tIiE.managed = linkonce_odr protected global i32 2, comdat($_Z1tIiE), align 4
; CHECK: @x = internal externally_initialized global ptr null
; CHECK: @_Z1tIiE = linkonce_odr protected externally_initialized global ptr null
; CHECK: @elsewhere = external externally_initialized global ptr
; CHECK: @__hip_table = {{.*}} [3 x {
; CHECK-SAME: { ptr @x, ptr @x.managed, ptr null, i64 4, i32 {{[0-9]+}}, i32 4,
; CHECK-SAME: { ptr @arr, ptr @arr.managed, ptr null, i64 32, i32 {{[0-9]+}}, i32 16,
; CHECK-LABEL: define void @copy()
; CHECK-NEXT: [[X:%.*]] = load ptr, ptr @x
; CHECK-NEXT: [[V:%.*]] = load i32, ptr [[X]]
; CHECK-NEXT: [[E:%.*]] = load ptr, ptr @elsewhere
; CHECK-NEXT: store i32 [[V]], ptr [[E]]
; CHECK: call void @__hipRegisterManagedVar(ptr %handle, ptr %key, ptr %initial, ptr {{%.*}}, i64 %size, i32 %data)

;--- host.ll
$_Z1tIiE = comdat any
@__hip_cuid_1a = global i8 0
@x = internal global i32 undef, section "fatlink_managed", align 4
@arr = internal global [8 x float] undef, section "fatlink_managed", align 16
@_Z1tIiE = linkonce_odr global i32 undef, section "fatlink_managed", comdat, align 4
@elsewhere = external global i32, section "fatlink_managed"
define void @copy() {
  %v = load i32, ptr @x
  store i32 %v, ptr @elsewhere
  ret void
}

;--- device.ll
target triple = "amdgcn-amd-amdhsa"
@x = protected addrspace(1) externally_initialized global i32 1, section "fatlink_managed"
@arr = protected addrspace(1) externally_initialized global [8 x float] zeroinitializer, section "fatlink_managed"
@_Z1tIiE = linkonce_odr protected addrspace(1) externally_initialized global i32 2, section "fatlink_managed"
