; Written directly in IR: flang 22 cannot emit these constructors. They stay split.
; RUN: rewrite-ir %s --priority 0 | FileCheck %s --implicit-check-not=cuda_device_mod --implicit-check-not=ACUFRegister --implicit-check-not='@__cudaFortranInitConstructor.'

; CHECK: @llvm.global_ctors = appending global [3 x
; CHECK-SAME: i32 0, ptr @__cuda_module_ctor,
; CHECK-SAME: i32 1, ptr @__cudaFortranInitConstructor,
; CHECK-SAME: i32 0, ptr @__cudaFortranConstructor,
; CHECK-LABEL: define internal void @__cudaFortranConstructor()
; CHECK-NEXT: [[H:%.*]] = load ptr, ptr @__cuda_gpubin_handle
; CHECK-NEXT: store ptr [[H]], ptr @__cudaFortranModuleHandle
; CHECK-NEXT: ret void
; CHECK-LABEL: define internal void @__cudaFortranInitConstructor()
; CHECK-NEXT: [[H:%.*]] = load ptr, ptr @__cudaFortranModuleHandle
; CHECK-NEXT: call void @_FortranACUFInitModule(ptr [[H]])

;--- host.ll
@_QMmEv = global i32 0
@_QMmEv.managed.ptr = global ptr null, section "__nv_managed_data__"
@__cudaFortranModuleHandle = internal global ptr null
@name = private constant [7 x i8] c"_QMmEv\00"
@cuda_device_mod_binary = external constant i8
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @__cudaFortranConstructor, ptr null }, { i32, ptr, ptr } { i32 1, ptr @__cudaFortranInitConstructor, ptr null }]
define internal void @__cudaFortranConstructor() {
  %h = call ptr @_FortranACUFRegisterModule(ptr @cuda_device_mod_binary)
  call void @_FortranACUFRegisterManagedVariable(ptr %h, ptr @_QMmEv.managed.ptr, ptr @name, i64 4)
  store ptr %h, ptr @__cudaFortranModuleHandle
  ret void
}
define internal void @__cudaFortranInitConstructor() {
  %h = load ptr, ptr @__cudaFortranModuleHandle
  call void @_FortranACUFInitModule(ptr %h)
  ret void
}
declare ptr @_FortranACUFRegisterModule(ptr)
declare void @_FortranACUFRegisterManagedVariable(ptr, ptr, ptr, i64)
declare void @_FortranACUFInitModule(ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 _QMmEv;
