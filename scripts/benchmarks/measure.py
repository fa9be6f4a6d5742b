"""Times two ways of doing one job, in turns."""

import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .inputs import CACHE, Command

SCRATCH = CACHE / "scratch"
OUTPUT = SCRATCH / "out.o"

LEAST_ROUNDS = 3
LEAST_SECONDS = 4
# Work that takes this long is steady enough to run once.
SINGLE_ROUND_SECONDS = 40


@dataclass(frozen=True)
class Contest:
    """Each side is a list of commands that run one after another."""

    ours: Sequence[Command]
    peer: Sequence[Command]
    status: int = 0
    # A build that keeps every core busy pays for CPU time, and not for time on the clock.
    counts_cpu: bool = False


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float
    # Of the object, if the side writes one.
    code_bytes: int


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_side(commands: Sequence[Command], contest: Contest) -> float:
    clock, status = cpu_seconds if contest.counts_cpu else time.perf_counter, contest.status
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    with (SCRATCH / "errors").open("w+") as errors:
        start = clock()
        for command in commands:
            if subprocess.call(command, cwd=SCRATCH, stdout=subprocess.DEVNULL, stderr=errors) != status:
                raise SystemExit(f"bench: {command[0]} did not exit with {status}; see {errors.name}")
        return clock() - start


def code_bytes(path: Path) -> int:
    listing = subprocess.run(["llvm-size", "-A", path], capture_output=True, text=True).stdout
    return sum(int(line.split()[1]) for line in listing.splitlines() if line.startswith(".text"))


def first_run(commands: Sequence[Command], contest: Contest) -> Cost:
    """Fills the caches. GNU time takes the memory, because a child of Python inherits Python's peak."""
    peaks = SCRATCH / "peaks"
    seconds = run_side([["time", "--quiet", "-f", "%M", "-ao", peaks, *command] for command in commands], contest)
    return Cost(seconds, max(map(int, peaks.read_text().split())) / 1024, code_bytes(OUTPUT))


def measure(contest: Contest) -> list[Cost]:
    """Ours, then the peer's."""
    sides = [contest.ours, contest.peer]
    first = [first_run(side, contest) for side in sides]
    if sum(cost.seconds for cost in first) > SINGLE_ROUND_SECONDS:
        return first
    rounds: list[list[float]] = []
    while len(rounds) < LEAST_ROUNDS or sum(map(sum, rounds)) < LEAST_SECONDS:
        rounds.append([run_side(side, contest) for side in sides])
    medians = map(statistics.median, zip(*rounds, strict=True))
    return [Cost(seconds, cost.peak_mib, cost.code_bytes) for seconds, cost in zip(medians, first, strict=True)]
