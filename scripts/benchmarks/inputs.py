"""Builds each input once, in a folder of its own under target/bench."""

import os
import random
import shutil
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from . import sources

Command = Sequence[str | Path]

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).parent / "programs"
CUF_TO_IR = Path(os.environ["FATLINK"]).with_name("cuf-to-ir")
CACHE = ROOT / "target/bench"
TOOLKIT = Path(os.environ["FATLINK_TOOLS"]) / "cuda13/nvidia/cu13"

CLANG = ["clang++", "-O2", "-x", "cuda", f"--cuda-path={TOOLKIT}", "-Wno-unknown-cuda-version"]
CUDA_FULL = [*CLANG, "--offload-arch=sm_80", f"-isystem{TOOLKIT}/include/cccl"]
SMALL_HEADER = ["-nogpuinc", "-include", str(ROOT / "llvm-tests/support/gpu.h")]
CUDA = [*CLANG, "--offload-arch=sm_80", *SMALL_HEADER]
HIP = ["clang++", "-O2", "-x", "hip", "--offload-arch=gfx90a", "-nogpulib", "-fhip-new-launch-api", *SMALL_HEADER]
HOST = ["--offload-host-only", "-emit-llvm", "-c"]

MIB = 1 << 20


@dataclass(frozen=True)
class Unit:
    host: Path
    image: Path
    # The host bitcode with the compiler's own registration.
    registered: Path


def run(*command: str | Path, folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True)


def cached(recipe: object, build: Callable[[Path], object]) -> Path:
    """The folder that `build` has filled. `recipe` holds all that its contents depend on."""
    folder = CACHE / sha256(repr(recipe).encode()).hexdigest()[:16]
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        (folder / "done").touch()
    return folder


def unit_in(folder: Path) -> Unit:
    return Unit(folder / "host.bc", folder / "image", folder / "registered.bc")


def pack(folder: Path, images: Sequence[tuple[str, str, str]], *options: str) -> None:
    entries = [f"--image3=kind={kind},sm={sm},file={name}" for kind, sm, name in images]
    run("fatbinary", "-64", "--create=image", *options, *entries, folder=folder)


def unit(source: str, compiler: Sequence[str], ptx_only: bool = False) -> Unit:
    def build(folder: Path) -> None:
        (folder / "unit").write_text(source)
        clang = [*compiler, "-cuid=unit", "unit"]
        if "hip" in compiler:
            run(*clang, "--offload-device-only", "-c", "-o", "image", folder=folder)
        else:
            run(*clang, "--offload-device-only", "-S" if ptx_only else "-c", "-o", "code", folder=folder)
            pack(folder, [("ptx" if ptx_only else "elf", "80", "code")], "--compress=false")
        run(*clang, *HOST, "-o", "host.bc", folder=folder)
        embed = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", "image"]
        run(*clang, *HOST, *embed, "-o", "registered.bc", folder=folder)

    return unit_in(cached((source, compiler, ptx_only), build))


def units(count: int) -> list[Unit]:
    source = sources.kernels(12, launched=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda number: unit(source, [*CUDA, f"-DUNIT=unit{number}"]), range(count)))


def rdc_objects(count: int) -> list[Path]:
    source = sources.kernels(12, launched=True)

    def build(folder: Path) -> None:
        (folder / "unit").write_text(source)
        for number in range(count):
            run(*CUDA, "-fgpu-rdc", f"-DUNIT=unit{number}", "-c", "unit", "-o", f"{number}.o", folder=folder)

    return sorted(cached(("rdc", source, count), build).glob("*.o"))


def fortran_unit(count: int) -> Unit:
    source = sources.fortran_kernels(count)

    def build(folder: Path) -> None:
        (folder / "unit.cuf").write_text(source)
        for stem, options in [("host", []), ("registered", ["--constructor"])]:
            run(CUF_TO_IR, "unit.cuf", "-o", stem, *options, folder=folder)
            run("llvm-as", f"{stem}.ll", folder=folder)
        run("llc", "-mcpu=sm_80", "host.dev.ll", "-o", "code", folder=folder)
        pack(folder, [("ptx", "80", "code")], "--compress=false")

    return unit_in(cached(source, build))


def large_fatbin(archs: Sequence[str], table_bytes: int, *options: str) -> Unit:
    """A cubin for each architecture, whose table compresses to about a half."""

    def build(folder: Path) -> None:
        # clang would print each byte of a large table, so the size is changed in the PTX.
        (folder / "small").write_text(sources.table(1234))
        (folder / "unit").write_text(sources.table(table_bytes))
        run(*CUDA, *HOST, "unit", "-o", "host.bc", folder=folder)
        run(*CUDA, "--offload-device-only", "-S", "small", "-o", "ptx", folder=folder)
        (folder / "ptx").write_text((folder / "ptx").read_text().replace("[1234]", f"[{table_bytes}]"))
        noise = random.Random(0)
        contents = b"".join(noise.randbytes(512) + bytes(512) for _ in range(table_bytes // 1024))
        for arch in archs:
            run("ptxas", f"-arch=sm_{arch}", "ptx", "-o", arch, folder=folder)
            cubin = bytearray((folder / arch).read_bytes())
            start = cubin.index(b"\1\2\3\4" + bytes(4096))
            cubin[start : start + table_bytes] = contents
            (folder / arch).write_bytes(cubin)
        pack(folder, [("elf", arch, arch) for arch in archs], *options)
        for arch in archs:
            (folder / arch).unlink()

    return unit_in(cached((archs, table_bytes, options), build))


def large_bundle(table_bytes: int) -> Unit:
    source = sources.table(table_bytes)

    def build(folder: Path) -> None:
        (folder / "unit").write_text(source)
        run(*HIP, "-cuid=unit", *HOST, "unit", "-o", "host.bc", folder=folder)
        run(*HIP, "-cuid=unit", "--offload-device-only", "-c", "unit", "-o", "image", folder=folder)

    return unit_in(cached((source, HIP), build))


def bare_unit(count: int, device_stem: str) -> Unit:
    host, device = sources.bare_stubs(count), sources.bare_ptx(count, device_stem)

    def build(folder: Path) -> None:
        (folder / "host.ll").write_text(host)
        run("llvm-as", "host.ll", folder=folder)
        (folder / "image").write_text(device)

    return unit_in(cached((host, device), build))


def toolkit_without_nvlink_time(user: str) -> Path:
    """A toolkit whose nvlink does its work the first time, and afterwards only copies the result."""
    script = f"""#!/bin/sh
for word; do [ "$previous" = -o ] && output=$word; previous=$word; done
[ -f "$0.result" ] && exec cp "$0.result" "$output"
'{TOOLKIT}/bin/nvlink' "$@" && cp "$output" "$0.result"
"""

    def build(folder: Path) -> None:
        shutil.copytree(TOOLKIT, folder, copy_function=os.symlink, dirs_exist_ok=True)
        nvlink = folder / "bin/nvlink"
        nvlink.unlink()
        nvlink.write_text(script)
        nvlink.chmod(0o755)

    return cached((script, user), build)
