"""fatlink inspect beside cubloaty and cuobjdump, in CPU time. libcuml and cubloaty come from PyPI."""

import sys
from functools import partial
from pathlib import Path

from . import inputs
from .inputs import Command
from .measure import Contest
from .rows import FATLINK, Row, faster


def installed(*arguments: str) -> Path:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", ".", *arguments]
    return inputs.cached(arguments, lambda folder: inputs.run(*pip, folder=folder))


def cuml() -> Path:
    return installed("--no-deps", "libcuml-cu12==26.10.0") / "libcuml/lib64/libcuml.so"


def curand() -> Contest:
    library = inputs.TOOLKIT / "lib/libcurand.so.10"
    return Contest([[FATLINK, "inspect", "--json", library]], [["cuobjdump", "-symbols", library]], counts_cpu=True)


def against(peer: Command, *options: str) -> Contest:
    return Contest([[FATLINK, "inspect", *options, cuml()]], [[*peer, cuml()]], counts_cpu=True)


def against_cubloaty(options: list[str], peer_options: list[str]) -> Contest:
    cubloaty = ["env", f"PYTHONPATH={installed('cubloaty==0.2.0b1')}", sys.executable, "-m", "cubloaty"]
    return against([*cubloaty, *peer_options], *options)


EVERY_TABLE = ["--by", "arch,module,section,family,symbol", "--waste"]
RES_USAGE = ["cuobjdump", "-res-usage"]

ROWS = [
    Row("inspect", "inspect --json, libcurand", "cuobjdump -symbols", faster(3), curand),
    Row(
        "cuml-sizes", "inspect --by --waste, libcuml", "cubloaty", faster(5), partial(against_cubloaty, EVERY_TABLE, [])
    ),
    Row(
        "cuml-json",
        "inspect --json, libcuml",
        "cubloaty -f json",
        faster(5),
        partial(against_cubloaty, ["--json"], ["-f", "json"]),
    ),
    Row(
        "cuml-resources",
        "inspect --resources, libcuml",
        "cuobjdump -res-usage",
        faster(3),
        partial(against, RES_USAGE, "--resources"),
    ),
    Row(
        "cuml-everything",
        "inspect --json, libcuml",
        "cuobjdump -res-usage",
        faster(3),
        partial(against, RES_USAGE, "--json"),
    ),
]
