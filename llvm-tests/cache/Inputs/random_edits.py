"""random_edits.py SEED COMPILER ARG...: edits a small project at random, and compares compiles after each edit."""

import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

EDITS = int(os.environ.get("EDITS", 30))
UNITS = ["a", "b", "c"]
SEARCHED = ["src", "early", "late", "system"]

seed, *compiler = sys.argv[1:]
chance = random.Random(int(seed))
Path(seed).mkdir()
os.chdir(seed)
root = chance.choice([Path(), Path.cwd()])
compiler += [f"-I{root / 'early'}", f"-I{root / 'late'}", "-isystem", "system", "-Wall", chance.choice(["-MD", "-MMD"])]


def write(path, text):
    """Keeps the time of a file that exists."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    path.write_text(text)
    if old:
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))


def digit():
    return chance.randrange(4)


def maybe(text):
    return chance.choice([text, "", ""])


def shared_header():
    write(
        "late/shared.h",
        f"""#pragma once
{chance.choice(["#define NOT_FIRST", "#define NOT_FIRST", ""])}
#include "part/value.h"
{maybe("// a comment")}
#if __has_include("option.h")
#define OPTION 1
#else
#define OPTION 0
#endif
#ifndef FIRST
#define FIRST {digit()}
#endif
inline int on_host() {{ {maybe("int unused;")} return value + OPTION + __COUNTER__; }}
template <class T> __device__ T in_kernel(T t) {{ {maybe("t == 1;")} asm(""); return t * FIRST + value + __LINE__; }}
{maybe("inline int spare() { return 1; }")}
""",
    )


def hiding_header():
    path = Path(chance.choice(SEARCHED[1:3]), "part/value.h")
    if path.exists() and digit() == 0:
        path.unlink()
    else:
        write(path, f"{maybe('#pragma once')}\nconstexpr int value = {digit()};\n")


def optional_header():
    path = Path(chance.choice(SEARCHED), "option.h")
    path.unlink() if path.exists() else write(path, "")


def own_header(unit=None):
    unit = unit or chance.choice(UNITS)
    guard, end = chance.choice([("#pragma once", ""), (f"#ifndef G{unit}\n#define G{unit}", "#endif"), ("", "")])
    write(f"src/{unit}.h", f'{guard}\n#include "shared.h"\nconstexpr int own = {digit()};\n{end}\n')


def source(unit=None):
    unit = unit or chance.choice(UNITS)
    first = chance.choice(["#define FIRST 7", "#include <shared.h>", "// first", "", "", ""])
    write(
        f"src/{unit}.cu",
        f"""{first}
#include "{unit}.h"
__global__ void k(int *p) {{ *p = in_kernel(*p) + {digit() // 3}; }}
int f(int *p) {{ {maybe("int idle;")} k<<<1, 1>>>(p); return on_host() + own + {digit() // 3}; }}
{"oops" if chance.random() < 0.05 else ""}""",
    )


def damaged_entry():
    entries = sorted(Path(os.environ["FATLINK_CACHE_DIR"]).glob("*/" + "?" * 64))
    for entry in chance.sample(entries, len(entries) // 8):
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")


write("system/part/value.h", "constexpr int value = 9;\n")
shared_header()
for name in UNITS:
    own_header(name)
    source(name)

events = Counter()
for _ in range(EDITS):
    edit = chance.choice([shared_header, hiding_header, optional_header, own_header, source, source, damaged_entry])
    edit()
    for name in chance.sample(UNITS, 2):
        print(edit.__name__, name, flush=True)
        command = ["with-and-without-cache", *compiler, "-c", root / f"src/{name}.cu"]
        events.update(subprocess.check_output(command, text=True).splitlines())
print(*events.most_common(), sep="\n")
for kind in ["precompiled headers", "device code", "host code"]:
    assert events[f"{kind}: reused"] >= EDITS // 6, f"the run has hardly tried {kind}"
