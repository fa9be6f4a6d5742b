; Written by hand after flang releases newer than 22, which cannot emit it: a unit that owns the managed
; variable OWN, also uses OTHER through a companion of its own, and initialises inside its constructor.
target triple = "x86_64-pc-linux-gnu"

@_QMOWNEv = global i32 0
@_QMOWNEv.managed.ptr = internal global ptr null, section "__nv_managed_data__"
@_QMOTHEREv = external global i32
@_QMOTHEREv.managed.ptr = internal global ptr null, section "__nv_managed_data__"
@own_name = private constant [9 x i8] c"_QMOWNEv\00"
@other_name = private constant [9 x i8] c"_QMOTHEREv\00"
@cuda_device_mod_binary = external constant i8
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @__cudaFortranConstructor, ptr null }]

define internal void @__cudaFortranConstructor() {
  %module = call ptr @_FortranACUFRegisterModule(ptr @cuda_device_mod_binary)
  call void @_FortranACUFRegisterManagedVariable(ptr %module, ptr @_QMOWNEv.managed.ptr, ptr @own_name, i64 4)
  call void @_FortranACUFRegisterManagedVariable(ptr %module, ptr @_QMOTHEREv.managed.ptr, ptr @other_name, i64 4)
  call void @_FortranACUFInitModule(ptr %module)
  ret void
}

; 10 * own + other
define i32 @read_OWN() {
  %own_address = load ptr, ptr @_QMOWNEv.managed.ptr
  %other_address = load ptr, ptr @_QMOTHEREv.managed.ptr
  %own = load i32, ptr %own_address
  %other = load i32, ptr %other_address
  %tens = mul i32 %own, 10
  %sum = add i32 %tens, %other
  ret i32 %sum
}

declare ptr @_FortranACUFRegisterModule(ptr)
declare void @_FortranACUFRegisterManagedVariable(ptr, ptr, ptr, i64)
declare void @_FortranACUFInitModule(ptr)

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}
