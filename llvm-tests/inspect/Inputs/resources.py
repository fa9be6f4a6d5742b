"""resources.py FILE: fails unless each kernel's resources are those that cuobjdump prints."""

import json
import re
import subprocess
import sys


def output_of(*command):
    return subprocess.run([*command, sys.argv[1]], check=True, capture_output=True, text=True).stdout


def from_fatlink():
    (file,) = json.loads(output_of("fatlink", "inspect", "--json", "--kernels"))["files"]
    # cuobjdump shows pre-link code only where there is no other.
    modules = [module for module in file["modules"] if module["role"] == "main"] or file["modules"]
    for image in (image for module in modules for image in module["images"] if image["format"] == "cubin"):
        fields = ["registers", "stack_size", "shared_size", "constant_size"]
        yield {kernel["name"]: [kernel.get(field) for field in fields] for kernel in image["kernels"]}


def from_cuobjdump():
    for usage in output_of("cuobjdump", "-res-usage").split("Resource usage:")[1:]:
        functions = re.findall(r"Function (\S+):\n +REG:(\d+) STACK:(\w+) SHARED:(\d+) (.*)", usage)
        yield {
            name: [
                int(registers),
                None if stack == "UNKNOWN" else int(stack),
                int(shared),
                sum(map(int, re.findall(r"CONSTANT\[\d+\]:(\d+)", rest))),
            ]
            for name, registers, stack, shared, rest in functions
        }


count = 0
for ours, theirs in zip(from_fatlink(), from_cuobjdump(), strict=True):
    for name, figures in ours.items():
        assert figures == theirs[name], f"{name}: fatlink has {figures}, and cuobjdump {theirs[name]}"
    count += len(ours)
print(f"{count} kernels agree")
