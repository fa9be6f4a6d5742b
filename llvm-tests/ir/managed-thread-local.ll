; No constructor can patch the copies of later threads.
; RUN: not rewrite-ir %s 2>&1 | FileCheck %s

; CHECK: error: host.ll: `p` is thread_local, and its initialiser holds the address of a managed variable

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", align 4
@p = thread_local global ptr @x

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
