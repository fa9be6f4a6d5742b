; Written directly in IR: flang 22 does not emit this query. It only reads the device context.
; RUN: rewrite-ir %s | FileCheck %s
; RUN: rewrite-ir %s --passes 'default<O2>' | FileCheck %s

; CHECK-LABEL: define void @unused()
; CHECK-NOT: DeviceIsActive
; CHECK-LABEL: define i1 @around_reset()
; CHECK-NEXT: call i1 @_FortranACUFDeviceIsActive()
; CHECK-NEXT: call i32 @cudaDeviceReset()
; CHECK-NEXT: call i1 @_FortranACUFDeviceIsActive()
; CHECK-NEXT: call void @unknown()
; CHECK-NEXT: call i1 @_FortranACUFDeviceIsActive()
; CHECK: declare i1 @_FortranACUFDeviceIsActive() {{.*}}[[A:#[0-9]+]]
; CHECK: attributes [[A]] = { {{.*}}nounwind willreturn memory(inaccessiblemem: read) }

;--- host.ll
define void @unused() {
  call i1 @_FortranACUFDeviceIsActive()
  %active = call i1 @_FortranACUFDeviceIsActive()
  br i1 %active, label %clean, label %done
clean:
  br label %done
done:
  ret void
}
define i1 @around_reset() {
  %a = call i1 @_FortranACUFDeviceIsActive()
  call i32 @cudaDeviceReset()
  %b = call i1 @_FortranACUFDeviceIsActive()
  call void @unknown()
  %c = call i1 @_FortranACUFDeviceIsActive()
  %ab = xor i1 %a, %b
  %abc = xor i1 %ab, %c
  ret i1 %abc
}
declare i1 @_FortranACUFDeviceIsActive()
declare i32 @cudaDeviceReset()
declare void @unknown()
