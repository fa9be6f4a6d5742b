; An implicit instance stays public; the unit's own uses go to a hidden twin. Each is registered once.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK-DAG: @__cuda_registered._Z1tIiEvv = weak hidden global i8 0
; CHECK-DAG: @__cuda_registered._Z1tIiEvv.own = weak hidden global i8 0
; CHECK: @__cuda_table = {{.*}} { ptr @_Z16__device_stub__tIiEvv, ptr null, ptr @__cuda_registered._Z1tIiEvv, {{.*}} { ptr @_Z16__device_stub__tIiEvv.own,
; CHECK: define linkonce_odr hidden void @_Z16__device_stub__tIiEvv.own() comdat
; CHECK: ret ptr @_Z16__device_stub__tIiEvv.own
; CHECK: define linkonce_odr void @_Z16__device_stub__tIiEvv() comdat
; CHECK: call void @__cuda_launch(ptr nest @_Z16__device_stub__tIiEvv)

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
