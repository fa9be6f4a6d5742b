; Only the link tells whether another unit's variable is managed.
; RUN: rewrite-ir %s | FileCheck %s --implicit-check-not=global_ctors --implicit-check-not=__cuda

; CHECK: @_QMmEv.managed.ptr = extern_weak externally_initialized global ptr
; CHECK: icmp ne ptr @_QMmEv.managed.ptr, null
; CHECK: load atomic ptr, ptr @_QMmEv.managed.ptr
; CHECK: icmp eq ptr @_QMmEv.managed.ptr, null
; CHECK: call ptr @_FortranACUFGetDeviceAddress(ptr @_QMmEv,

;--- host.ll
@_QMmEv = external global i32
define void @_QMmPset() {
  %p = call ptr @_FortranACUFGetDeviceAddress(ptr @_QMmEv, ptr null, i32 1)
  store i32 1, ptr %p
  ret void
}
declare ptr @_FortranACUFGetDeviceAddress(ptr, ptr, i32)
