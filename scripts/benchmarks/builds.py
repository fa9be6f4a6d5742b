"""Builds and rebuilds through `fatlink cc`, beside clang, nvcc and ccache, in CPU time."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .inputs import CACHE, CUDA_FULL, PROGRAMS
from .measure import cpu_seconds

UNITS = 30
SINGLE_UNIT_ROUNDS = 3
SOURCES = PROGRAMS / "builds"

EDITS = ["The same after an edit of its host code", "After a second", "After a third"]

COMPILERS = {
    "clang": CUDA_FULL,
    "nvcc": ["nvcc", "-O2", "-gencode=arch=compute_80,code=sm_80"],
    "ccache": ["ccache", *CUDA_FULL],
    "fatlink": [os.environ["FATLINK"], "cc", *CUDA_FULL],
}


@dataclass(frozen=True)
class Project:
    folder: Path
    sources: Sequence[str]

    def build(self, is_clean: bool = False) -> dict[str, float]:
        """The compilers take turns on each unit, so that all meet the same machine. nvcc makes only clean builds."""
        caches = {"FATLINK_CACHE_DIR": str(self.folder / "fatlink"), "CCACHE_DIR": str(self.folder / "ccache")}
        seconds = {name: 0.0 for name in COMPILERS if is_clean or name != "nvcc"}
        for source in self.sources:
            for name in seconds:
                command = [*COMPILERS[name], "-w", "-MD", "-c", source, "-o", f"{source}.o"]
                start = cpu_seconds()
                subprocess.run(command, cwd=self.folder, env=os.environ | caches, check=True)
                seconds[name] += cpu_seconds() - start
        return seconds

    def append(self, name: str, text: str) -> None:
        with (self.folder / name).open("a") as file:
            file.write(text)


def new_project(title: str, files: dict[str, str]) -> Project:
    """Its caches are empty."""
    folder = CACHE / "builds" / title
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return Project(folder, [name for name in files if name.endswith(".cu")])


def many_units(header: str, *patterns: str) -> Project:
    """Each unit begins with a header of its own, and that with the shared one."""
    files = {"shared.h": (SOURCES / header).read_text()}
    for number in range(UNITS):
        text = (SOURCES / patterns[number % len(patterns)]).read_text()
        files[f"unit{number}.h"] = f'#pragma once\n#include "shared.h"\nconstexpr int variant = {number + 1};\n'
        files[f"unit{number}.cu"] = f'#include "unit{number}.h"\n{text}'
    return new_project(Path(header).stem, files)


def medians(rounds: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(seconds[name] for seconds in rounds) for name in COMPILERS}


# What was built, its goal or 0, and each compiler's time.
Row = tuple[str, float, dict[str, float]]


def whole_project(kind: str, goal: float, header: str, *patterns: str) -> Iterator[Row]:
    project = many_units(header, *patterns)
    yield f"{UNITS} {kind} units, empty cache", goal, project.build(is_clean=True)
    first = Project(project.folder, project.sources[:1])
    first.append(first.sources[0], "int added(int a) { return a + 1; }\n")
    yield "One of them after an edit of its host code", 3, first.build()
    project.append("shared.h", "inline int not_used_yet(int a) { return a + 1; }\n")
    yield "All after an edit of their shared header", 4, project.build()


def one_unit(kind: str, goal: float, source: Path) -> Iterator[Row]:
    rounds = []
    for _ in range(SINGLE_UNIT_ROUNDS):
        project = new_project(source.stem, {"unit.cu": source.read_text()})
        rounds.append(project.build(is_clean=True))
    yield f"One {kind} unit, empty cache", 1 / 1.05, medians(rounds)
    for number, work in enumerate(EDITS):
        project.append("unit.cu", f"int added{number}(int a) {{ return a + 1; }}\n")
        # The second precompiles the headers.
        yield work, 0 if number == 1 else goal, project.build()


WORKS = {
    "small": whole_project("small", 3, "standard.h", "small.cu"),
    "cccl": whole_project("Thrust and CUB", 2, "cccl.h", "with-thrust.cu", "with-cub.cu"),
    "thrust": one_unit("Thrust", 3, PROGRAMS / "thrust.cu"),
    "tiles": one_unit("kernel-heavy", 5, SOURCES / "tiles.cu"),
}


def report(names: Sequence[str]) -> None:
    print(f"| Work | {' | '.join(COMPILERS)} | Speed against clang |\n|---|{'--:|' * (len(COMPILERS) + 1)}")
    misses = []
    for work, goal, seconds in (row for name in names or WORKS for row in WORKS[name]):
        speed = seconds["clang"] / seconds["fatlink"]
        cells = [f"{seconds[name]:.1f} s" if name in seconds else "" for name in COMPILERS]
        print(f"| {work} | {' | '.join(cells)} | {speed:.2f}x |", flush=True)
        if speed < goal:
            misses.append(f"{work}: {speed:.2f}x misses its goal of {goal:.2f}x")
    print(*misses, sep="\n")
