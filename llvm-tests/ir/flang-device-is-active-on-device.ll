; Written directly in IR: flang 22 does not emit this query. The device copy of a procedure loses it,
; with the host-only clean-up behind it; the host copy keeps both.
; RUN: rewrite-ir %s | FileCheck %s
; RUN: cuobjdump -ptx out.o | FileCheck %s --check-prefix=PTX --implicit-check-not=DeviceIsActive --implicit-check-not=clean_up

; CHECK-LABEL: define void @_QMmPboth()
; CHECK: call i1 @_FortranACUFDeviceIsActive()
; CHECK: call void @host_clean_up()
; PTX: .func _QMmPboth

;--- host.ll
define void @_QMmPk() {
  ret void
}
define void @_QMmPboth() {
  %active = call i1 @_FortranACUFDeviceIsActive()
  br i1 %active, label %clean, label %done
clean:
  call void @host_clean_up()
  br label %done
done:
  ret void
}
declare i1 @_FortranACUFDeviceIsActive()
declare void @host_clean_up()

;--- device.ll
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @_QMmPk() "target-cpu"="sm_80" {
  call void @_QMmPboth()
  ret void
}
define void @_QMmPboth() {
  %active = call i1 @_FortranACUFDeviceIsActive()
  br i1 %active, label %clean, label %done
clean:
  call void @host_clean_up()
  br label %done
done:
  ret void
}
declare i1 @_FortranACUFDeviceIsActive()
declare void @host_clean_up()
