"""Prints the top-level modules of the crate that the code in a file or folder uses."""

import re
import sys
from pathlib import Path

root = Path(sys.argv[1])
used = set()
for file in root.rglob("*.rs") if root.is_dir() else [root]:
    code = re.sub(r"//.*", "", file.read_text())
    for single, group in re.findall(r"crate::(?:(\w+)|\{([^;]*)\};)", code):
        used.update([single] if single else re.findall(r"(?:^|,)\s*(\w+)", re.sub(r"\{[^{}]*\}", "", group)))
print(*sorted(used), sep="\n")
