; flang has changed the stream argument twice, so the built-in launch checks its type.
; RUN: not rewrite-ir %s --builtin-cuf-runtime 2>&1 | FileCheck %s

; CHECK: error: host.ll: _FortranACUFLaunchKernel has a type that fatlink does not know
; CHECK-NEXT: >>> declared as void (ptr, i64)

;--- host.ll
define void @f(ptr %k) {
  call void @_FortranACUFLaunchKernel(ptr %k, i64 0)
  ret void
}
declare void @_FortranACUFLaunchKernel(ptr, i64)
