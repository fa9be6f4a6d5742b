"""sweep.py OPTIONS-FILE COMPILER ARG...: compiles sweep.cu with each line's options, with the cache and without."""

import shutil
import subprocess
import sys
from pathlib import Path

compiler, sets, precompiled, reused = sys.argv[2:], 0, 0, 0
for name in ["sweep.h", "sweep.cu"]:
    shutil.copy(Path(__file__).with_name(name), name)
# The second unit has the header precompiled, and is the first to emit its two-sided functions.
Path("first.cu").write_text('#include "sweep.h"\n')
Path("second.cu").write_text("""#include "sweep.h"
float twice(float *values, double *wide) {
  square(wide);
  apply<<<1, 2>>>(values, 1, [] __device__(float value) { return value; });
  return sum(values, 2);
}
""")
for line in Path(sys.argv[1]).read_text().splitlines():
    # No two runs of clang report the same times.
    if line.startswith("#") or "-ftime-trace" in line:
        continue
    # -MJ names temporary files.
    options = line.split(" -MJ")[0].split()
    if options[0] == "host:":
        options = [word for option in options[1:] for word in ("-Xarch_host", option)]
    print(line, flush=True)
    for unit in ["first.cu", "second.cu"]:
        subprocess.run(["fatlink", "cc", *compiler, *options, "-c", Path.cwd() / unit], capture_output=True)
    command = ["with-and-without-cache", *compiler, *options, "-c", Path.cwd() / "sweep.cu"]
    first, second = (subprocess.check_output(command, text=True) for _ in range(2))
    sets += 1
    precompiled += first.count("precompiled headers: reused") == 2
    reused += second.count("code: reused") == 2
    print(*(f"    {event}" for event in second.splitlines() if "reused" not in event), sep="\n")
print(f"{sets} sets of options: {precompiled} with precompiled headers, {reused} with reused code")
