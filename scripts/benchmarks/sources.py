"""Generates the programs that are measured."""

import random

ARGUMENTS = ["int", "long", "float", "double", "float *", "const int *", "Pair", "Block"]
LAYOUTS = 200

PRELUDE = "struct Pair { int a; float b; };\nstruct Block { double d[5]; };\n"


def kernels(count: int, launched: bool = False) -> str:
    """Kernels of 200 layouts with one to nine arguments. One in four is a template instance."""
    choose = random.Random(0)
    layouts = [choose.choices(ARGUMENTS, k=choose.randint(1, 9)) for _ in range(LAYOUTS)]
    lines = [PRELUDE, "namespace UNIT {", "__device__ int seen;"]
    for number in range(count):
        layout = choose.choice(layouts)
        types = ", ".join(layout)
        name = f"kernel{number}"
        if number % 4:
            lines.append(f"__global__ void {name}({types}) {{ seen = {number}; }}")
        else:
            lines.append(f"template <int N> __global__ void {name}({types}) {{ seen = N; }}")
            name += f"<{number}>"
            if not launched:
                lines.append(f"template __global__ void {name}({types});")
        if launched:
            parameters = ", ".join(f"{kind} a{index}" for index, kind in enumerate(layout))
            values = ", ".join(f"a{index}" for index in range(len(layout)))
            lines.append(f"void launch{number}(int n, {parameters}) {{ {name}<<<n, 256>>>({values}); }}")
    return "\n".join([*lines, "}\n"])


def fortran_kernels(count: int) -> str:
    body = "".join(
        f"attributes(global) subroutine kernel{number}(x, n)\n"
        f"real, device :: x(*)\ninteger, value :: n\nx(n) = {number}\nend subroutine\n"
        for number in range(count)
    )
    return f"module many\ncontains\n{body}end module\n"


def table(size: int) -> str:
    """A unit whose device code is nearly all one initialised array."""
    return f"__device__ char table[{size}] = {{1, 2, 3, 4}};\n__global__ void peek(char *c) {{ *c = table[*c]; }}\n"


def bare_stubs(count: int) -> str:
    """Host IR with the least that makes a stub, so that a large count stays quick to build."""
    stubs = "".join(
        f"define void @__device_stub__kernel{number}() {{\n"
        f"  call i32 @cudaLaunchKernel(ptr @__device_stub__kernel{number}, i64 1, i32 1, i64 1, i32 1,"
        " ptr null, i64 0, ptr null)\n  ret void\n}\n"
        for number in range(count)
    )
    return stubs + "declare i32 @cudaLaunchKernel(ptr, i64, i32, i64, i32, ptr, i64, ptr)\n"


def bare_ptx(count: int, stem: str) -> str:
    entries = "".join(f".visible .entry {stem}{number}() {{ ret; }}\n" for number in range(count))
    return ".version 8.0\n.target sm_80\n.address_size 64\n" + entries
