"""Shows results as a Markdown table and as a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from math import log2

from .measure import Cost
from .rows import Row

HEADING = """\
| Row | Work | Peer | Time | Peer's | Speed | MiB | Peer's | Code |
|---|---|---|--:|--:|--:|--:|--:|--:|"""

LINE, LABELS, PER_DOUBLING, DOUBLINGS = 22, 290, 70, 6


@dataclass(frozen=True)
class Result:
    row: Row
    ours: Cost
    peer: Cost

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def table_line(result: Result) -> str:
    row, ours, peer = result.row, result.ours, result.peer
    code = f"{ours.code_bytes / peer.code_bytes:.0%}" if peer.code_bytes and row.peer.endswith("llc") else ""
    times = [duration(ours.seconds), duration(peer.seconds), f"{result.ratio:.2f}x"]
    cells = [row.name, row.work, row.peer, *times, f"{ours.peak_mib:.0f}", f"{peer.peak_mib:.0f}", code]
    return f"| {' | '.join(cells)} |"


def missed_goals(results: Sequence[Result]) -> list[str]:
    return [
        f"{result.row.name} misses its goal: {goal.text}"
        for result in results
        if (goal := result.row.goal) and not goal.is_met(result.ours, result.peer)
    ]


def position(ratio: float) -> float:
    return LABELS + PER_DOUBLING * min(log2(ratio), DOUBLINGS)


def bar(result: Result, y: int) -> str:
    end = position(max(result.ratio, 1))
    return (
        f'<text x="{LABELS - 8}" y="{y + 12}" text-anchor="end">{escape(result.row.work)}'
        f' <tspan fill="#777">/ {escape(result.row.peer)}</tspan></text>'
        f'<rect x="{LABELS}" y="{y}" width="{end - LABELS:.0f}" height="16" fill="#3b7dbf"/>'
        f'<text x="{end + 6:.0f}" y="{y + 12}">{result.ratio:.1f}x</text>'
    )


def chart(results: Sequence[Result]) -> str:
    """The rows in which fatlink replaces another tool, on a logarithmic scale."""
    rivals = ("llc", "clang", "clang-linker-wrapper", "cuobjdump -symbols")
    shown = [
        result
        for result in results
        if result.row.peer.endswith(rivals) and not result.row.name.endswith(("-plain", "-cpu"))
    ]
    top, bottom = 36, 36 + LINE * len(shown)
    width, height = position(2**DOUBLINGS) + 60, bottom + 28
    grid = [
        f'<path d="M{position(ratio):.0f} {top - 4}V{bottom}" stroke="#ddd"/>'
        f'<text x="{position(ratio):.0f}" y="{bottom + 16}" text-anchor="middle" fill="#777">{ratio}x</text>'
        for ratio in (2**power for power in range(DOUBLINGS + 1))
    ]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}"'
        ' font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="20" font-size="13">Speed against the peer</text>',
        *grid,
        *(bar(result, top + LINE * index) for index, result in enumerate(shown)),
        "</svg>\n",
    ]
    return "\n".join(lines)
