; Written directly in IR, after a flang that gave each using unit a pointer of its own. That becomes the owner's.
; RUN: rewrite-ir %s --rdc | FileCheck %s --implicit-check-not=Xmanaged --implicit-check-not=__cuda_table --implicit-check-not=RegisterManaged

; CHECK: @_QMmEv.managed.ptr = external externally_initialized global ptr
; CHECK: load atomic ptr, ptr @_QMmEv.managed.ptr

;--- host.ll
@_QMmEv = external global i32
@_QMmEvXmanagedXptr = internal global ptr null
@name = private constant [7 x i8] c"_QMmEv\00"
@cuda_device_mod_binary = external constant i8
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @__cudaFortranConstructor, ptr null }]
define internal void @__cudaFortranConstructor() {
  %h = call ptr @_FortranACUFRegisterModule(ptr @cuda_device_mod_binary)
  call void @_FortranACUFRegisterManagedVariable(ptr %h, ptr @_QMmEvXmanagedXptr, ptr @name, i64 4)
  ret void
}
define ptr @address() {
  %p = load ptr, ptr @_QMmEvXmanagedXptr
  ret ptr %p
}
declare ptr @_FortranACUFRegisterModule(ptr)
declare void @_FortranACUFRegisterManagedVariable(ptr, ptr, ptr, i64)
declare void @_FortranACUFInitModule(ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.extern .global .attribute(.managed) .u32 _QMmEv;
