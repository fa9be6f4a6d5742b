"""What is measured, against which peer, and the goal."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from . import inputs, sources
from .inputs import CUDA, CUDA_FULL, HIP, MIB, PROGRAMS, ROOT, TOOLKIT, Command, Unit
from .measure import OUTPUT, Contest, Cost

FATLINK = os.environ["FATLINK"]
THROUGH_CRATE = ROOT / "target/release/examples/link"
LLC = ["llc", "-O2", "-relocation-model=pic", "-filetype=obj", "-o", str(OUTPUT)]


@dataclass(frozen=True)
class Goal:
    text: str
    is_met: Callable[[Cost, Cost], bool]


def faster(ratio: float) -> Goal:
    return Goal(f"{ratio:.2g}x", lambda ours, peer: peer.seconds >= ratio * ours.seconds)


def also(goal: Goal, text: str, is_met: Callable[[Cost, Cost], bool]) -> Goal:
    return Goal(f"{goal.text}, {text}", lambda ours, peer: goal.is_met(ours, peer) and is_met(ours, peer))


MANY_KERNELS = also(
    faster(5),
    "half the code, less memory",
    lambda ours, peer: 2 * ours.code_bytes <= peer.code_bytes and ours.peak_mib < peer.peak_mib,
)
STREAMED = also(faster(1 / 1.5), "100 MiB", lambda ours, _: ours.peak_mib <= 100)
SAME_WORK = faster(1 / 1.05)
PASSED_THROUGH = Goal("adds under 15 ms", lambda ours, peer: ours.seconds - peer.seconds < 0.015)
# Two measurements of the same work differ by about this much.
AS_FAST = faster(0.95)
LINEAR = faster(0.8)


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    peer: str
    goal: Goal | None
    prepare: Callable[[], Contest]


def command(*units: Unit) -> Command:
    groups = [word for unit in units for word in (str(unit.host), "--device", str(unit.image))]
    return [FATLINK, *groups, "-o", OUTPUT]


def crate(unit: Unit) -> Command:
    return [THROUGH_CRATE, unit.host, unit.image, OUTPUT]


def against_llc(make: Callable[[], Unit], ours: Callable[[Unit], Command] = command) -> Callable[[], Contest]:
    return lambda: Contest([ours(unit := make())], [[*LLC, unit.registered]])


def against_cp(make: Callable[[], Unit], ours: Callable[[Unit], Command] = command) -> Callable[[], Contest]:
    return lambda: Contest([ours(unit := make())], [["cp", unit.image, "copy"]])


def kernels(count: int, launched: bool = False, compiler: Sequence[str] = CUDA) -> Callable[[], Unit]:
    # ptxas needs minutes for thousands of kernels.
    return partial(inputs.unit, sources.kernels(count, launched), compiler, ptx_only=count > 100 and compiler != HIP)


def program(name: str, *options: str) -> Callable[[], Unit]:
    return partial(inputs.unit, (PROGRAMS / name).read_text(), [*CUDA_FULL, *options])


def many_units() -> Contest:
    units = inputs.units(200)
    joined: Command = ["llvm-link", *(unit.registered for unit in units), "-o", "all.bc"]
    return Contest([command(*units)], [joined, [*LLC, "all.bc"]])


def host_code_running() -> Contest:
    unit = program("host.cu")()
    folder = inputs.CACHE / "programs"
    folder.mkdir(exist_ok=True)
    OUTPUT.parent.mkdir(exist_ok=True)
    cudart = [f"{TOOLKIT}/lib/libcudart.so.13", f"-Wl,-rpath,{TOOLKIT}/lib"]
    makers: dict[str, Command] = {"ours": command(unit), "peer": [*LLC, unit.registered]}
    for name, make in makers.items():
        inputs.run(*make, folder=folder)
        inputs.run("clang++", OUTPUT, *cudart, "-o", name, folder=folder)
    return Contest([[folder / "ours"]], [[folder / "peer"]])


def compressed_cubins() -> Contest:
    unit = inputs.large_fatbin(["80", "86", "87", "89", "90", "100", "103", "120"], 128 * MIB, "--compress-all")
    return Contest([command(unit)], [[*command(unit), "--jobs", "1"]])


def device_link() -> Contest:
    objects = inputs.rdc_objects(200)
    ours, theirs = (f"--cuda-path={inputs.toolkit_without_nvlink_time(user)}" for user in ["fatlink", "wrapper"])
    wrapper = ["clang-linker-wrapper", theirs, "--host-triple=x86_64-pc-linux-gnu", "--linker-path=/bin/true"]
    return Contest([[FATLINK, ours, *objects, "-o", "dlink.o"]], [[*wrapper, *objects, "-o", "program"]])


def growth(device_stem: str, status: int) -> Contest:
    large, small = (command(inputs.bare_unit(count, device_stem)) for count in [100_000, 10_000])
    return Contest([large], [small] * 10, status)


def launcher(name: str, *peer_options: str, counts_cpu: bool = False) -> Contest:
    clang: Command = [*CUDA_FULL, "-c", PROGRAMS / name, "-o", "unit.o"]
    return Contest([[FATLINK, "cc", "--no-cache", *clang]], [[*clang, *peer_options]], counts_cpu=counts_cpu)


def pass_through() -> Contest:
    clang = ["clang++", "-x", "c++", "-c", os.devnull, "-o", "empty.o"]
    return Contest([[FATLINK, "cc", *clang]], [clang])


small = kernels(12, launched=True)
large_image = partial(inputs.large_fatbin, ["80"], 512 * MIB, "--compress=false")
large_bundle = partial(inputs.large_bundle, 512 * MIB)
fortran = partial(inputs.fortran_unit, 6000)

ROWS = [
    Row("small", "12 kernels, each launched", "llc", faster(2), against_llc(small)),
    Row("kernels", "6,000 kernels", "llc", MANY_KERNELS, against_llc(kernels(6000))),
    Row("kernels-50000", "50,000 kernels", "llc", MANY_KERNELS, against_llc(kernels(50_000))),
    Row("launched", "6,000 kernels, each launched", "llc", None, against_llc(kernels(6000, launched=True))),
    Row("host", "large host C++", "llc", faster(1.6), against_llc(program("host.cu"))),
    Row("host-debug", "large host C++ with -g", "llc", None, against_llc(program("host.cu", "-g"))),
    Row("host-running", "running that program", "llc's code", AS_FAST, host_code_running),
    Row("thrust", "a Thrust unit", "llc", None, against_llc(program("thrust.cu"))),
    Row("cub", "a CUB unit", "llc", None, against_llc(program("cub.cu"))),
    Row("units", "200 small units", "llvm-link, llc", faster(2), many_units),
    Row("image", "a 512 MiB fatbin", "cp", STREAMED, against_cp(large_image)),
    Row("compressed", "512 MiB of compressed cubins", "--jobs 1", None, compressed_cubins),
    Row("hip-small", "HIP, 12 kernels", "llc", faster(2), against_llc(kernels(12, launched=True, compiler=HIP))),
    Row("hip-kernels", "HIP, 6,000 kernels", "llc", MANY_KERNELS, against_llc(kernels(6000, compiler=HIP))),
    Row("hip-image", "HIP, a 512 MiB bundle", "cp", STREAMED, against_cp(large_bundle)),
    Row("fortran", "Fortran, 6,000 kernels", "llc", MANY_KERNELS, against_llc(fortran)),
    Row("crate-small", "crate, 12 kernels", "llc", faster(2), against_llc(small, crate)),
    Row("crate-kernels", "crate, 6,000 kernels", "llc", MANY_KERNELS, against_llc(kernels(6000), crate)),
    Row("crate-host", "crate, large host C++", "llc", faster(1.6), against_llc(program("host.cu"), crate)),
    Row("crate-image", "crate, a 512 MiB fatbin", "cp", STREAMED, against_cp(large_image, crate)),
    Row("device-link", "device link of 200 objects", "clang-linker-wrapper", faster(2), device_link),
    Row("growth", "100,000 kernels", "10 runs of 10,000", LINEAR, partial(growth, "kernel", 0)),
    Row("growth-missing", "100,000 missing kernels", "10 runs of 10,000", LINEAR, partial(growth, "renamed", 1)),
    Row("cc-thrust", "fatlink cc, Thrust", "clang", faster(1.4), partial(launcher, "thrust.cu")),
    Row("cc-cub", "fatlink cc, CUB", "clang", faster(1.4), partial(launcher, "cub.cu")),
    Row(
        "cc-thrust-cpu",
        "CPU time of that Thrust unit",
        "clang",
        SAME_WORK,
        partial(launcher, "thrust.cu", counts_cpu=True),
    ),
    Row("cc-cub-cpu", "CPU time of that CUB unit", "clang", SAME_WORK, partial(launcher, "cub.cu", counts_cpu=True)),
    Row("cc-plain", "fatlink cc, empty C++", "clang", PASSED_THROUGH, pass_through),
]
