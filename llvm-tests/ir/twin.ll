; The unit's own uses of a template go to a hidden twin, of which the public symbol is an alias.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK-DAG: @__cuda_registered._Z1tIiEvv = weak hidden global i8 0
; CHECK-DAG: @__cuda_registered._Z1tIiEvv.own = weak hidden global i8 0
; CHECK-DAG: @_Z16__device_stub__tIiEvv.owner = weak constant ptr @__cuda_registered._Z1tIiEvv
; CHECK: @__cuda_table = {{.*}} { ptr @_Z16__device_stub__tIiEvv, ptr @_Z16__device_stub__tIiEvv.owner, ptr @__cuda_registered._Z1tIiEvv,
; CHECK-SAME: { ptr @_Z16__device_stub__tIiEvv.own, ptr @_Z16__device_stub__tIiEvv, ptr @__cuda_registered._Z1tIiEvv.own,
; CHECK: @_Z16__device_stub__tIiEvv = weak alias void (), ptr @_Z16__device_stub__tIiEvv.own
; CHECK: define linkonce_odr hidden void @_Z16__device_stub__tIiEvv.own() comdat
; CHECK: ret ptr @_Z16__device_stub__tIiEvv.own

;--- host.ll
$_Z16__device_stub__tIiEvv = comdat any
define linkonce_odr void @_Z16__device_stub__tIiEvv() comdat {
  call i32 @cudaLaunchKernel(ptr @_Z16__device_stub__tIiEvv, ptr null, ptr null, ptr null)
  ret void
}
define ptr @address() {
  ret ptr @_Z16__device_stub__tIiEvv
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .entry _Z1tIiEvv() { ret; }
