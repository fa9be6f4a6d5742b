"""Compares CUDA Fortran's kernels with those of CUDA C++, and its compile time with plain flang's."""

import re
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .inputs import CUDA_FULL, PROGRAMS, Command, run
from .measure import SCRATCH, cpu_seconds
from .rows import FATLINK

KERNEL_GOAL = 1.2
COMPILE_GOAL = 2
ROUNDS = 7

# A part of each Fortran kernel's symbol, and its counterpart in C++.
KERNELS = {"Psaxpy": "saxpy", "Psaxpy_loop": "saxpy", "Pstencil": "stencil", "Pstencil_loop": "stencil"}

INSTRUCTION_BYTES = 16
NOP = bytes.fromhex("1879")


@dataclass(frozen=True)
class Kernel:
    registers: int
    instructions: int


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=SCRATCH, check=True, capture_output=True, text=True).stdout


def kernels_in(name: str) -> dict[str, Kernel]:
    """Of an object for sm_80. The NOPs that pad a kernel do not count."""
    cubin = SCRATCH / output_of("cuobjdump", "-xelf", "all", name).split()[-1]
    contents, sections = cubin.read_bytes(), output_of("llvm-readelf", "--wide", "--sections", cubin)
    kernels = {}
    for symbol, registers in re.findall(r"Function (\w+):\s+REG:(\d+)", output_of("cuobjdump", "-res-usage", name)):
        ((offset, size),) = re.findall(rf" \.text\.{symbol} +PROGBITS +\w+ (\w+) (\w+)", sections)
        starts = range(int(offset, 16), int(offset, 16) + int(size, 16), INSTRUCTION_BYTES)
        kernels[symbol] = Kernel(int(registers), sum(not contents.startswith(NOP, start) for start in starts))
    return kernels


def verdict(ratio: float, goal: float) -> str:
    return f"{ratio:.2f}" + (" (misses the goal)" if ratio > goal else "")


def compare_kernels() -> None:
    run(FATLINK, "cc", "flang", "-gpu=cc80,nordc", "-O2", "-c", PROGRAMS / "kernels.cuf", "-o", "f.o", folder=SCRATCH)
    run(*CUDA_FULL, "-c", PROGRAMS / "kernels.cu", "-o", "c.o", folder=SCRATCH)
    fortran, peers = kernels_in("f.o"), kernels_in("c.o")
    print("| Kernel | Registers | C++ | Ratio | Instructions | C++ | Ratio |\n|---|--:|--:|--:|--:|--:|--:|")
    for part, counterpart in KERNELS.items():
        (ours,) = [kernel for symbol, kernel in fortran.items() if re.search(rf"{part}(_\d+)?$", symbol)]
        peer = peers[counterpart]
        pairs = [(ours.registers, peer.registers), (ours.instructions, peer.instructions)]
        cells = [f"{own} | {other} | {verdict(own / other, KERNEL_GOAL)}" for own, other in pairs]
        print(f"| {part[1:].replace('_', ', as a ')} | {' | '.join(cells)} |")


def solver(count: int, uses_cudafor: bool) -> str:
    """Plain Fortran, unless it is compiled with -cuda."""
    procedures = "".join(
        f"subroutine relax{number}(n, m, a, b, change)\n"
        "integer :: n, m, i, j\nreal(8) :: a(n, m), b(n, m), change\n!@cuf attributes(device) :: a, b\n"
        "change = 0\n!$cuf kernel do(2)\ndo j = 2, m - 1\ndo i = 2, n - 1\n"
        f"b(i, j) = (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1)) / {number + 4}\n"
        + ("change = max(change, abs(b(i, j) - a(i, j)))\n" if number % 4 == 3 else "")
        + "end do\nend do\nend subroutine\n"
        for number in range(count)
    )
    return f"module solver\n{'!@cuf use cudafor' if uses_cudafor else ''}\ncontains\n{procedures}end module\n"


def time_of(command: Command) -> float:
    before = cpu_seconds()
    # With no toolkit in reach, fatlink stops at PTX.
    subprocess.run(command, cwd=SCRATCH, check=True, env={"PATH": str(Path(shutil.which("flang") or "").parent)})
    return cpu_seconds() - before


def compare_compile_times() -> None:
    print("| Unit | CPU time | Plain flang's | Ratio |\n|---|--:|--:|--:|")
    for count, uses_cudafor in [(1, False), (1, True), (20, True), (200, True)]:
        (SCRATCH / "solver.f90").write_text(solver(count, uses_cudafor))
        plain = ["flang", "-O2", "-c", "solver.f90"]
        sides = [[FATLINK, "cc", *plain, "-cuda", "-gpu=cc80"], plain]
        rounds = [[time_of(side) for side in sides] for _ in range(ROUNDS)]
        ours, peer = map(statistics.median, zip(*rounds, strict=True))
        unit = f"{count} kernel loop{'s' * (count > 1)}{', with cudafor' * uses_cudafor}"
        print(f"| {unit} | {ours * 1000:.0f} ms | {peer * 1000:.0f} ms | {verdict(ours / peer, COMPILE_GOAL)} |")


def report() -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    compare_kernels()
    print()
    compare_compile_times()
