"""offload-binary-2.py CUDA-IMAGE HIP-IMAGE: prints a binary of version 2, with a further entry of metadata."""

import struct
import sys
from pathlib import Path

CUDA, HIP, BITCODE, CUBIN, METADATA = 2, 4, 2, 3, 1
entries = [
    (CUBIN, CUDA, 0, b"sm_80", Path(sys.argv[1]).read_bytes()),
    (0, HIP, METADATA, b"", b""),
    (BITCODE, HIP, 0, b"gfx90a:xnack+", Path(sys.argv[2]).read_bytes()),
]
table, rest = b"", b""
for kind, language, flags, arch, image in entries:
    start = 32 + 40 * len(entries) + len(rest)
    # Only its length ends a value.
    strings = struct.pack("<3Q", start + 24, start + 29, len(arch)) + (b"arch\0" + arch).ljust(24, b"x")
    table += struct.pack("<HHI4Q", kind, language, flags, start, 1, start + len(strings), len(image))
    rest += strings + image + bytes(-len(image) % 8)
header = struct.pack("<4sI3Q", b"\x10\xff\x10\xad", 2, 32 + len(table + rest), 32, len(entries))
sys.stdout.buffer.write(header + table + rest)
