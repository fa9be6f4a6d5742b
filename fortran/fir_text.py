"""The steps between FIR and LLVM IR that no stock LLVM 22 tool performs, as edits of MLIR's printed form."""

import re

GPU_MODULE = re.compile(r"^  gpu\.module @cuda_device_mod[^\n]*\{\n(.*?)^  \}\n", re.S | re.M)
MODULE_HEADER = re.compile(r"^module .*\n", re.M)
# An allocatable or a pointer is a descriptor: ordinary device memory that points to managed memory.
PLAIN_MANAGED = re.compile(
    r"^ *fir\.global [^@\n]*@([\w.$]+).*#cuf\.cuda<managed>[^}\n]*\}[a-z ]* : (?!!fir\.(?:box|class))", re.M
)

# Unlike flang's driver, tco records no relocation model. Metadata lists of one name are joined.
POSITION_INDEPENDENT = '!llvm.module.flags = !{!900000}\n!900000 = !{i32 8, !"PIC Level", i32 2}\n'

# Launches are lowered only while the module holds a GPU binary of this name.
PLACEHOLDER_BINARY = '  gpu.binary @cuda_device_mod [#gpu.object<#nvvm.target, "PLACEHOLDER">]\n'

REGISTRATION_DECLARATIONS = """\
  llvm.mlir.global external constant @cuda_device_mod_binary() : i8
  llvm.func @_FortranACUFRegisterModule(!llvm.ptr) -> !llvm.ptr
  llvm.func @_FortranACUFRegisterFunction(!llvm.ptr, !llvm.ptr, !llvm.ptr) -> !llvm.ptr
"""


def unsupported(fir: str, constructor: bool) -> str | None:
    """What in flang's FIR cannot go through these steps."""
    if "cuf.kernel<<<" in fir:
        return "`!$cuf kernel do` is not supported; write an attributes(global) subroutine"
    if "#cuf.cuda<shared>" in fir:
        return "shared variables are not supported"
    if constructor and (managed := PLAIN_MANAGED.search(fir)):
        return f"flang cannot register the managed variable {managed[1]}; leave out --constructor"
    return None


def unsupported_after_passes(fir: str) -> str | None:
    """The same, for what shows only once host and device code are apart."""
    if "cuf.stream_cast" in fir:
        return "a launch on an explicit stream is not supported"
    if call := re.search(r"fir\.call @(_FortranA(?!CUFDeviceIsActive)\w+)", _device_body(fir)):
        return f"device code calls {call[1]}, and flang ships no Fortran runtime for the GPU"
    for kernel in re.findall(r"^    gpu\.func [^\n]*\) kernel .*?^    \}", _device_body(fir), flags=re.S | re.M):
        # flang 22 would hand the GPU the address of a copy on the host's stack.
        if re.search(r"var_attrs<[^>]*value.* : \(!fir\.ref<!fir\.type<", kernel):
            return "a derived type as a kernel's VALUE argument is not supported"
    if maths := re.search(r"= math\.(a?(?:sin|cos|tan)h?|atan2|exp|log\d*|powf|erfc?)\b", _device_body(fir)):
        return f"{maths[1]} in device code is not supported"
    return None


def _module(header: str, body: str) -> str:
    """tco rejects a reference to a CONSTANT variable that precedes its definition, so those go first."""
    constant = re.compile(r"^( +)fir\.global .*#cuf\.cuda<constant>(?:.*\{\n(?:\1 .*\n)*\1\}|.*)\n", re.M)
    return header + "".join(match[0] for match in constant.finditer(body)) + constant.sub("", body) + "}\n"


def _header(fir: str) -> re.Match[str]:
    header = MODULE_HEADER.search(fir)
    assert header, "fir-opt always prints a module"
    return header


def _device_body(fir: str) -> str:
    gpu_module = GPU_MODULE.search(fir)
    return gpu_module[1] if gpu_module else ""


def _registration_as_calls(body: str) -> str:
    """Spells cuf.register_module and cuf.register_kernel as the runtime calls that they stand for."""
    body, modules = re.subn(
        r"(%\w+) = cuf\.register_module @cuda_device_mod -> !llvm\.ptr",
        r"%image = llvm.mlir.addressof @cuda_device_mod_binary : !llvm.ptr\n"
        r"\1 = llvm.call @_FortranACUFRegisterModule(%image) : (!llvm.ptr) -> !llvm.ptr",
        body,
    )
    kernel = re.compile(r"cuf\.register_kernel @cuda_device_mod::@(\w+)\((%\w+) : !llvm\.ptr\)")
    names = "".join(
        f'  llvm.mlir.global private unnamed_addr constant @cuda_device_mod_{name}_kernel_name("{name}\\00")\n'
        for name, _ in kernel.findall(body)
    )
    # The stub is not yet an LLVM function, so a made-up intrinsic stands for its address.
    body = kernel.sub(
        r'%stub\1 = llvm.call_intrinsic "llvm.ADDRESS.\1"() : () -> !llvm.ptr\n'
        r"%name\1 = llvm.mlir.addressof @cuda_device_mod_\1_kernel_name : !llvm.ptr\n"
        r"%done\1 = llvm.call @_FortranACUFRegisterFunction(\2, %stub\1, %name\1)"
        r" : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> !llvm.ptr",
        body,
    )
    return body + names + (REGISTRATION_DECLARATIONS if modules else "")


def host_half(fir: str) -> str:
    """The host's FIR, with placeholders for what belongs to the device."""
    header = _header(fir)
    body = GPU_MODULE.sub(PLACEHOLDER_BINARY, fir[header.end() : fir.rindex("}")])
    return fir[: header.start()] + _module(header[0], _registration_as_calls(body))


def without_placeholders(mlir: str) -> str:
    """Removes what `host_half` added, once the host code is in the LLVM dialect."""
    mlir = re.sub(r"^  gpu\.binary @cuda_device_mod.*\n", "", mlir, flags=re.M)
    mlir = mlir.replace(", gpu.container_module", "", 1)
    return re.sub(
        r'llvm\.call_intrinsic "llvm\.ADDRESS\.(\w+)"\(\) : \(\) -> !llvm\.ptr.*',
        r"llvm.mlir.addressof @\1 : !llvm.ptr",
        mlir,
    )


def device_half(fir: str) -> str:
    """The GPU module as a module of its own, free of the gpu and nvvm operations that tco rejects."""
    body = _device_body(fir)
    for pattern, replacement in [
        (r"(gpu\.func .*\)) kernel attributes \{", r"\1 attributes {gpu.kernel, "),
        (r"(gpu\.func .*\)) kernel \{", r"\1 attributes {gpu.kernel} {"),
        (r"gpu\.(func|return)\b", r"func.\1"),
        (r"= (nvvm\.read\.ptx\.sreg\.[\w.]+) : i32", r'= llvm.call_intrinsic "llvm.\1"() : () -> i32'),
        (r"nvvm\.barrier0$", r'llvm.inline_asm has_side_effects "bar.sync 0;", "~{memory}" : () -> ()'),
    ]:
        body = re.sub(pattern, replacement, body, flags=re.M)
    header = _header(fir)
    return fir[: header.start()] + _module(header[0].replace(", gpu.container_module", ""), body)


def for_nvptx(mlir: str) -> str:
    """Gives the device module its target, and its kernels NVPTX's marker."""
    mlir = MODULE_HEADER.sub('module attributes {llvm.target_triple = "nvptx64-nvidia-cuda"} {\n', mlir)
    return mlir.replace("gpu.kernel", "nvvm.kernel")


def managed_marks(fir: str) -> str:
    """The annotations that make the device's managed variables managed, which flang 22 omits."""
    return "".join(
        f'!nvvm.annotations = !{{!{node}}}\n!{node} = !{{ptr addrspace(1) @{name}, !"managed", i32 1}}\n'
        for node, name in enumerate(PLAIN_MANAGED.findall(_device_body(fir)), start=900000)
    )
