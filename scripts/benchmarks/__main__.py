"""Measures fatlink beside its peers, and prints a Markdown table."""

import argparse
from fnmatch import fnmatch
from pathlib import Path

from . import builds, fortran, inspection, shrink
from .measure import measure
from .report import HEADING, Result, chart, missed_goals, table_line
from .rows import ROWS

ROWS.extend(inspection.ROWS)
ROWS.extend(shrink.ROWS)

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("rows", nargs="*", help=f"names or patterns (default all): {', '.join(row.name for row in ROWS)}")
parser.add_argument("--chart", type=Path, metavar="FILE", help="also write an SVG chart")
parser.add_argument("--fortran", action="store_true", help="compare CUDA Fortran with CUDA C++ and plain flang instead")
parser.add_argument("--builds", nargs="*", choices=builds.WORKS, help="compare with clang, nvcc and ccache instead")
parser.add_argument("--shrink", action="store_true", help="show the sizes that fatlink shrink gives instead")
arguments = parser.parse_args()

if arguments.builds is not None:
    builds.report(arguments.builds)
    parser.exit()
if arguments.fortran:
    fortran.report()
    parser.exit()
if arguments.shrink:
    shrink.report()
    parser.exit()
for pattern in arguments.rows:
    if not any(fnmatch(row.name, pattern) for row in ROWS):
        parser.error(f"no row matches {pattern}")
rows = [row for row in ROWS if any(fnmatch(row.name, pattern) for pattern in arguments.rows or ["*"])]

print(HEADING, flush=True)
results = []
for row in rows:
    results.append(Result(row, *measure(row.prepare())))
    print(table_line(results[-1]), flush=True)
for miss in missed_goals(results):
    print(miss)
if arguments.chart:
    arguments.chart.write_text(chart(results))
