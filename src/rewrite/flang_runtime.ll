; The entries of flang's CUDA runtime that only forward to cudart, with the types of flang 22's
; flang/Runtime/CUDA headers. They are linkonce, so an object gets only those that it uses.

$_FortranACUFInit = comdat any
$_FortranACUFInitModule = comdat any
$_FortranACUFLaunchKernel = comdat any
$_FortranACUFGetDeviceAddress = comdat any
$_FortranACUFMemAlloc = comdat any
$_FortranACUFMemFree = comdat any
$_FortranACUFDataTransferPtrPtr = comdat any
$_FortranACUFDeviceIsActive = comdat any

@failure = private unnamed_addr constant [49 x i8] c"fatal CUDA Fortran error (%s:%d): %s failed: %s\0A\00"
@nowhere = private unnamed_addr constant [2 x i8] c"?\00"
@launch = private unnamed_addr constant [16 x i8] c"a kernel launch\00"
@address = private unnamed_addr constant [26 x i8] c"finding a device variable\00"
@allocation = private unnamed_addr constant [14 x i8] c"an allocation\00"
@release = private unnamed_addr constant [15 x i8] c"a deallocation\00"
@transfer = private unnamed_addr constant [16 x i8] c"a data transfer\00"
@get_state = private unnamed_addr constant [27 x i8] c"cuDevicePrimaryCtxGetState\00"

; Stops the program unless %error is cudaSuccess.
define internal void @__fatlink_cuf_check(i32 %error, ptr %what, ptr %file, i32 %line) nounwind uwtable {
  %ok = icmp eq i32 %error, 0
  br i1 %ok, label %done, label %stop
stop:
  %text = call ptr @cudaGetErrorString(i32 %error)
  %unknown = icmp eq ptr %file, null
  %place = select i1 %unknown, ptr @nowhere, ptr %file
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @failure, ptr %place, i32 %line, ptr %what, ptr %text)
  call void @exit(i32 1)
  unreachable
done:
  ret void
}

; cudart starts itself at its first call.
define linkonce_odr hidden void @_FortranACUFInit() nounwind uwtable comdat {
  ret void
}

; A failure shows at the first access to a managed variable.
define linkonce_odr hidden void @_FortranACUFInitModule(ptr %handle) nounwind uwtable comdat {
  call i8 @__cudaInitModule(ptr %handle)
  ret void
}

; A dim3 is passed as x and y in one register, and z in another. An extent that does not fit, such
; as the -1 that stands for `*`, becomes one that cudart refuses.
define internal i64 @__fatlink_cuf_extent(i64 %extent) nounwind uwtable {
  %fits = icmp ult i64 %extent, 4294967296
  %result = select i1 %fits, i64 %extent, i64 0
  ret i64 %result
}

define internal { i64, i32 } @__fatlink_cuf_dim3(i64 %wide.x, i64 %wide.y, i64 %wide.z) nounwind uwtable {
  %x = call i64 @__fatlink_cuf_extent(i64 %wide.x)
  %y = call i64 @__fatlink_cuf_extent(i64 %wide.y)
  %z = call i64 @__fatlink_cuf_extent(i64 %wide.z)
  %high = shl i64 %y, 32
  %xy = or i64 %x, %high
  %z32 = trunc i64 %z to i32
  %half = insertvalue { i64, i32 } poison, i64 %xy, 0
  %whole = insertvalue { i64, i32 } %half, i32 %z32, 1
  ret { i64, i32 } %whole
}

define linkonce_odr hidden void @_FortranACUFLaunchKernel(
    ptr %kernel, i64 %grid.x, i64 %grid.y, i64 %grid.z, i64 %block.x, i64 %block.y, i64 %block.z,
    ptr %stream.pointer, i32 %shared, ptr %arguments, ptr %extra) nounwind uwtable comdat {
entry:
  %has.stream = icmp ne ptr %stream.pointer, null
  br i1 %has.stream, label %read.stream, label %launch
read.stream:
  %given = load ptr, ptr %stream.pointer
  br label %launch
launch:
  %stream = phi ptr [ null, %entry ], [ %given, %read.stream ]
  %grid = call { i64, i32 } @__fatlink_cuf_dim3(i64 %grid.x, i64 %grid.y, i64 %grid.z)
  %grid.0 = extractvalue { i64, i32 } %grid, 0
  %grid.1 = extractvalue { i64, i32 } %grid, 1
  %block = call { i64, i32 } @__fatlink_cuf_dim3(i64 %block.x, i64 %block.y, i64 %block.z)
  %block.0 = extractvalue { i64, i32 } %block, 0
  %block.1 = extractvalue { i64, i32 } %block, 1
  %bytes = zext i32 %shared to i64
  %error = call i32 @cudaLaunchKernel(
      ptr %kernel, i64 %grid.0, i32 %grid.1, i64 %block.0, i32 %block.1, ptr %arguments, i64 %bytes, ptr %stream)
  call void @__fatlink_cuf_check(i32 %error, ptr @launch, ptr null, i32 0)
  ret void
}

define linkonce_odr hidden ptr @_FortranACUFGetDeviceAddress(ptr %variable, ptr %file, i32 %line) nounwind uwtable comdat {
  %slot = alloca ptr
  %error = call i32 @cudaGetSymbolAddress(ptr %slot, ptr %variable)
  call void @__fatlink_cuf_check(i32 %error, ptr @address, ptr %file, i32 %line)
  %result = load ptr, ptr %slot
  ret ptr %result
}

; Kinds of memory: 0 device, 1 managed, 2 unified, 3 pinned. cudart refuses to allocate 0 managed bytes.
define linkonce_odr hidden ptr @_FortranACUFMemAlloc(i64 %wanted, i32 %kind, ptr %file, i32 %line) nounwind uwtable comdat {
entry:
  %slot = alloca ptr
  %bytes = call i64 @llvm.umax.i64(i64 %wanted, i64 1)
  switch i32 %kind, label %managed [ i32 0, label %device  i32 3, label %pinned ]
device:
  %device.error = call i32 @cudaMalloc(ptr %slot, i64 %bytes)
  br label %done
managed:
  %managed.error = call i32 @cudaMallocManaged(ptr %slot, i64 %bytes, i32 1) ; cudaMemAttachGlobal
  br label %done
pinned:
  %pinned.error = call i32 @cudaMallocHost(ptr %slot, i64 %bytes)
  br label %done
done:
  %error = phi i32 [ %device.error, %device ], [ %managed.error, %managed ], [ %pinned.error, %pinned ]
  call void @__fatlink_cuf_check(i32 %error, ptr @allocation, ptr %file, i32 %line)
  %result = load ptr, ptr %slot
  ret ptr %result
}

define linkonce_odr hidden void @_FortranACUFMemFree(ptr %memory, i32 %kind, ptr %file, i32 %line) nounwind uwtable comdat {
  %is.pinned = icmp eq i32 %kind, 3
  %free = select i1 %is.pinned, ptr @cudaFreeHost, ptr @cudaFree
  %error = call i32 %free(ptr %memory)
  call void @__fatlink_cuf_check(i32 %error, ptr @release, ptr %file, i32 %line)
  ret void
}

; flang counts to device, to host and device to device from 0; cudaMemcpyKind counts them from 1.
define linkonce_odr hidden void @_FortranACUFDataTransferPtrPtr(
    ptr %to, ptr %from, i64 %bytes, i32 %mode, ptr %file, i32 %line) nounwind uwtable comdat {
  %kind = add i32 %mode, 1
  %error = call i32 @cudaMemcpy(ptr %to, ptr %from, i64 %bytes, i32 %kind)
  call void @__fatlink_cuf_check(i32 %error, ptr @transfer, ptr %file, i32 %line)
  ret void
}

; Asks the driver about the current device's primary context; a runtime call would create it.
define linkonce_odr hidden zeroext i1 @_FortranACUFDeviceIsActive() nounwind uwtable comdat {
entry:
  %device = alloca i32
  %flags = alloca i32
  %active = alloca i32
  %function = alloca ptr
  store i32 0, ptr %active
  store ptr null, ptr %function
  %device.error = call i32 @cudaGetDevice(ptr %device)
  %has.device = icmp eq i32 %device.error, 0
  br i1 %has.device, label %find, label %done
find:
  call i32 @cudaGetDriverEntryPointByVersion(ptr @get_state, ptr %function, i32 12000, i64 0, ptr null)
  %get.state = load ptr, ptr %function
  %found = icmp ne ptr %get.state, null
  br i1 %found, label %ask, label %done
ask:
  %ordinal = load i32, ptr %device
  call i32 %get.state(i32 %ordinal, ptr %flags, ptr %active)
  br label %done
done:
  %state = load i32, ptr %active
  %result = icmp ne i32 %state, 0
  ret i1 %result
}

declare i8 @__cudaInitModule(ptr)
declare i32 @cudaLaunchKernel(ptr, i64, i32, i64, i32, ptr, i64, ptr)
declare i32 @cudaGetSymbolAddress(ptr, ptr)
declare i32 @cudaMalloc(ptr, i64)
declare i32 @cudaMallocManaged(ptr, i64, i32)
declare i32 @cudaMallocHost(ptr, i64)
declare i32 @cudaFree(ptr)
declare i32 @cudaFreeHost(ptr)
declare i32 @cudaMemcpy(ptr, ptr, i64, i32)
declare i32 @cudaGetDevice(ptr)
declare i32 @cudaGetDriverEntryPointByVersion(ptr, ptr, i32, i64, ptr)
declare ptr @cudaGetErrorString(i32)
declare i32 @dprintf(i32, ptr, ...)
declare void @exit(i32)
