; A phi takes the address from its predecessor, once even if a switch has two edges from there.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK-LABEL: define ptr @choose(
; CHECK: load atomic ptr, ptr @x
; CHECK: switch
; CHECK: phi ptr [ [[A:%[0-9]+]], [[B:%[0-9]+]] ], [ [[A]], [[B]] ], [ null, %other ]
; CHECK: phi i64 [ [[C:%[0-9]+]], [[B]] ], [ [[C]], [[B]] ], [ 0, %other ]

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", align 4
define ptr @choose(i32 %n) {
entry:
  switch i32 %n, label %other [ i32 1, label %done
                                i32 2, label %done ]
other:
  br label %done
done:
  %p = phi ptr [ @x, %entry ], [ @x, %entry ], [ null, %other ]
  %i = phi i64 [ ptrtoint (ptr getelementptr (i8, ptr @x, i64 2) to i64), %entry ],
               [ ptrtoint (ptr getelementptr (i8, ptr @x, i64 2) to i64), %entry ], [ 0, %other ]
  %r = getelementptr i8, ptr %p, i64 %i
  ret ptr %r
}

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
