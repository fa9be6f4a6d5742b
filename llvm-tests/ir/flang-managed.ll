; The image names the kernels and says which variable is managed; that gets a companion.
; RUN: rewrite-ir %s | FileCheck %s --implicit-check-not='call ptr @_Fortran'

; CHECK: @_QMmEv.managed.ptr = externally_initialized global ptr null, section "__nv_managed_data__"
; CHECK: @__cuda_table = {{.*}} [2 x {{.*}} { ptr @_QMmPk, {{.*}} { ptr @_QMmEv.managed.ptr, ptr null, ptr null, i64 4, {{.*}} c"_QMmPk\00_QMmEv\00
; CHECK: @llvm.global_ctors = {{.*}} i32 200, ptr @__cuda_module_ctor, {{.*}} i32 201, ptr @__cuda_module_init_ctor
; CHECK-LABEL: define void @_QMmPk()
; CHECK-NEXT: load volatile i8, ptr @__fatlink_marks
; CHECK-LABEL: define void @_QMmPset()
; CHECK-NEXT: load atomic ptr, ptr @_QMmEv.managed.ptr

;--- host.ll
@_QMmEv = global i32 0
@_QMmEhost_only = global i32 0
define void @_QMmPk() {
  ret void
}
define void @_QMmPset() {
  %p = call ptr @_FortranACUFGetDeviceAddress(ptr @_QMmEv, ptr null, i32 1)
  store i32 1, ptr %p
  ret void
}
declare ptr @_FortranACUFGetDeviceAddress(ptr, ptr, i32)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 _QMmEv;
.visible .entry _QMmPk() { ret; }
