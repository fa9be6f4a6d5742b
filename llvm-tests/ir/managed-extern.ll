; A unit that only uses a managed variable calls its owner's init function, and registers nothing.
; RUN: rewrite-ir %s | FileCheck %s --implicit-check-not=__cuda --implicit-check-not=global_ctors --implicit-check-not=x.managed

; CHECK: @x = external externally_initialized global ptr
; CHECK: call ptr @x.init(ptr @x,

;--- host.ll
@x = external global i32, section "fatlink_managed"
define void @write() {
  store i32 1, ptr @x
  ret void
}
