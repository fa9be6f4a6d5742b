"""compare.py FILE: fails unless `fatlink inspect` and cuobjdump see the same images, kernels and variables."""

import json
import re
import subprocess
import sys


def output_of(*command):
    return subprocess.run([*command, sys.argv[1]], check=True, capture_output=True, text=True).stdout


def from_fatlink():
    (file,) = json.loads(output_of("fatlink", "inspect", "--json"))["files"]
    for image in (image for module in file["modules"] for image in module["images"]):
        # cuobjdump lists no symbols of PTX.
        is_cubin = image["format"] == "cubin"
        names = [sorted(symbol["name"] for symbol in image[key] if is_cubin) for key in ["kernels", "variables"]]
        yield "elf" if is_cubin else image["format"], image["arch"], image["compression"] is not None, *names


def from_cuobjdump():
    for entry in output_of("cuobjdump", "-symbols").split("\nFatbin ")[1:]:
        kernels = re.findall(r"^(?:STT_)?FUNC .*ENTRY +(\S+)$", entry, re.MULTILINE)
        # Without undefined symbols, and the shared memory that the driver reserves.
        variables = re.findall(r"^(?:STT_)?OBJECT(?!.* U |.*reservedSMEM).* (\S+)$", entry, re.MULTILINE)
        arch = re.search(r"^arch = (\S+)", entry, re.MULTILINE)[1]
        yield entry.split()[0], arch, "\ncompressed" in entry, sorted(kernels), sorted(variables)


ours, theirs = list(from_fatlink()), list(from_cuobjdump())
for our, their in zip(ours, theirs, strict=True):
    assert our == their, f"fatlink: {our}\ncuobjdump: {their}"
print(f"{len(ours)} images agree, with {sum(len(image[3]) for image in ours)} kernels")
