"""fatlink shrink on real libraries, which are fetched as wheels."""

import json
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .inputs import MIB, Command
from .inspection import installed
from .measure import SCRATCH, Contest
from .rows import FATLINK, Row, also, faster

KEEP = ["--keep-arch", "sm_90"]
SHRUNK = SCRATCH / "shrunk.so"
LEAST_GAIN_OVER_LZ4 = 2.4
SPARE_PAGES = 4 * 4096


@dataclass(frozen=True)
class Library:
    wheel: str
    name: str

    def path(self) -> Path:
        return next(installed("--no-deps", self.wheel).rglob(self.name))


XGBOOST = Library("xgboost==3.2.0", "libxgboost.so")
CUBLAS_LT = Library("nvidia-cublas==13.11.0.59", "libcublasLt.so.13")
LIBRARIES = [
    XGBOOST,
    Library("libcuml-cu12==26.10.0", "libcuml.so"),
    Library("nvidia-nccl-cu13==2.32.7", "libnccl.so.2"),
    CUBLAS_LT,
]


def shrink(library: Library, *options: str) -> Command:
    return [FATLINK, "shrink", library.path(), *options, "-o", SHRUNK]


def pruning(library: Library) -> Contest:
    return Contest([shrink(library, *KEEP)], [["cp", library.path(), "copy"]])


def compressing() -> Contest:
    return Contest([shrink(XGBOOST, "--compress")], [shrink(XGBOOST, "--compress", "--jobs", "1")])


LIKE_A_COPY = also(faster(1 / 2), "200 MiB", lambda ours, _: ours.peak_mib < 200)
ROWS = [
    Row("shrink", "shrink --keep-arch, libxgboost", "cp", LIKE_A_COPY, partial(pruning, XGBOOST)),
    Row("shrink-cublas", "shrink --keep-arch, libcublasLt", "cp", LIKE_A_COPY, partial(pruning, CUBLAS_LT)),
    Row("shrink-compress", "shrink --compress, libxgboost", "--jobs 1", None, compressing),
]


@dataclass(frozen=True)
class Sizes:
    file: int
    images: int


def sizes(path: Path) -> Sizes:
    (file,) = json.loads(subprocess.check_output([FATLINK, "inspect", "--json", path]))["files"]
    return Sizes(file["size"], sum(image["stored_size"] for module in file["modules"] for image in module["images"]))


def sizes_after(library: Library, *options: str) -> Sizes:
    subprocess.run(shrink(library, *options), capture_output=True, check=True)
    return sizes(SHRUNK)


def report() -> None:
    """Prints a Markdown table, and the goals that are missed."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    print("| Library | MiB | `--keep-arch sm_90` | And `--compress` | `--compress` alone | Its gain | Overhead |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    misses = []
    for library in LIBRARIES:
        before = sizes(library.path())
        results = [sizes_after(library, *options) for options in (KEEP, [*KEEP, "--compress"], ["--compress"])]
        ideal = [(result.file, before.file - before.images + result.images) for result in results]
        gain, overhead = before.images / results[-1].images, max(size / least - 1 for size, least in ideal)
        cells = " | ".join(f"{it.file / MIB:.1f}" for it in [before, *results])
        print(f"| {library.name} | {cells} | {gain:.2f}x | {overhead:z.1%} |", flush=True)
        if any(size > 1.02 * least + SPARE_PAGES for size, least in ideal):
            misses.append(f"{library.name} misses its goal: within 2 % of the host part and the kept images")
        if library == XGBOOST and gain < LEAST_GAIN_OVER_LZ4:
            misses.append(f"{library.name} misses its goal: {LEAST_GAIN_OVER_LZ4}x smaller than LZ4")
    for miss in misses:
        print(miss)
