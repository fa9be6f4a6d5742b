"""same_meaning.py EXPECTED.o ACTUAL.o: compares two x86_64 objects by meaning, not by layout.

It compares the sections' kinds and flags; each symbol's type, binding, visibility, section and size; each
function's instructions, with references resolved to names; and each variable's bytes and relocations.
"""

import bisect
import ctypes
import difflib
import json
import re
import subprocess
import sys

FLAGS_OF_LAYOUT = {"SHF_GROUP", "SHF_INFO_LINK"}
TABLES = {"SHT_NULL", "SHT_STRTAB", "SHT_SYMTAB", "SHT_RELA", "SHT_REL", "SHT_GROUP", "SHT_LLVM_ADDRSIG"}


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def is_anonymous(name):
    return not name or name.startswith((".L", "GCC_except_table"))


class Object:
    def __init__(self, path):
        self.path = path
        dump = json.loads(run("llvm-readobj", "--elf-output-style=JSON", "-S", "-s", "-r", "--sd", path))[0]
        self.sections = [entry["Section"] for entry in dump["Sections"]]
        self.symbols = [entry["Symbol"] for entry in dump["Symbols"]]
        self.relocations = {}
        for table in dump["Relocations"]:
            target = self.sections[table["SectionIndex"]]["Info"]
            self.relocations[target] = {e["Relocation"]["Offset"]: e["Relocation"] for e in table["Relocs"]}
        self.named = [s for s in self.symbols if s["Type"]["Name"] not in ("Section", "File")]
        self.named = [s for s in self.named if not is_anonymous(s["Name"]["Name"])]
        self.by_section = {}
        for symbol in self.named:
            self.by_section.setdefault(symbol["Section"]["Value"], []).append(symbol)

    def place(self, section, offset):
        """A name for an address. Constants without a name go by their section."""
        inside = (s for s in self.by_section.get(section, []) if 0 <= offset - s["Value"] < max(s["Size"], 1))
        names = sorted(f"{s['Name']['Name']}+{offset - s['Value']}" for s in inside)
        return names[0] if names else re.sub(r"^(\.l?[a-z]+).*", r"\1", self.sections[section]["Name"]["Name"])

    def target(self, relocation, bias):
        symbol = self.symbols[relocation["Symbol"]["Value"]]
        kind, addend = relocation["Type"]["Name"], ctypes.c_int64(relocation["Addend"]).value
        if kind in ("R_X86_64_PC32", "R_X86_64_PLT32"):
            kind, addend = "relative", addend + bias
        if symbol["Binding"]["Name"] != "Local":
            return f"{kind} {symbol['Name']['Name']}+{addend}"
        section = symbol["Section"]["Value"]
        if is_anonymous(symbol["Name"]["Name"]):
            return f"{kind} {self.place(section, -1)}"
        return f"{kind} {self.place(section, symbol['Value'] + addend)}"

    def describe_sections(self):
        lines = set()
        for section in self.sections:
            flags = sorted({flag["Name"] for flag in section["Flags"]["Flags"]} - FLAGS_OF_LAYOUT)
            name = re.sub(r"\.(\.L|__unnamed).*", "", section["Name"]["Name"])
            if section["Type"]["Name"] not in TABLES:
                lines.add(f"section {name} {section['Type']['Name']} {flags}")
        return sorted(lines)

    def describe_symbols(self):
        for symbol in sorted(self.named, key=lambda s: s["Name"]["Name"]):
            fields = [symbol[key]["Name"] for key in ("Name", "Type", "Binding", "Section")]
            is_variable = symbol["Type"]["Name"] in ("Object", "TLS")
            yield f"symbol {fields} {symbol['Other']['Value']} {symbol['Size'] if is_variable else ''}"
            section = symbol["Section"]["Value"]
            if is_variable and 0 < section < len(self.sections) and "SectionData" in self.sections[section]:
                span = range(symbol["Value"], symbol["Value"] + symbol["Size"])
                yield f"  {bytes(self.sections[section]['SectionData']['Bytes'][span.start : span.stop]).hex()}"
                for offset, relocation in self.relocations.get(section, {}).items():
                    if offset in span:
                        yield f"  +{offset - span.start} {self.target(relocation, 0)}"

    def instructions(self):
        """Yields (section, address, length, text). Sections of one name come in the file's order."""
        code = iter(s["Index"] for s in self.sections if s["Flags"]["Value"] & 4 and s["Size"])
        for line in run("llvm-objdump", "-dz", self.path).splitlines():
            if line.startswith("Disassembly of section"):
                section = next(code)
            elif match := re.match(r" *([0-9a-f]+): ([0-9a-f ]+)\t(.*)", line):
                yield section, int(match[1], 16), len(match[2].split()), match[3]

    def describe_code(self):
        functions, starts = {}, {}
        instructions = [instruction for instruction in self.instructions() if "nop" not in instruction[3]]
        for section, address, _, _ in instructions:
            starts.setdefault(section, []).append(address)
        for section, address, length, text in instructions:
            function = self.place(section, address).rpartition("+")[0]
            if not function:
                continue
            relocations = self.relocations.get(section, {})
            end = address + length
            targets = [self.target(relocations[at], end - at) for at in range(address, end) if at in relocations]
            # The assembler resolves a reference within one section, and may shorten a jump.
            if resolved := re.search(r"0x([0-9a-f]+) <.*>$", text):
                if not targets:
                    place = self.place(section, int(resolved[1], 16))
                    is_inner = place.startswith(function + "+") and not place.endswith("+0")
                    to, here = (bisect.bisect_left(starts[section], at) for at in (int(resolved[1], 16), address))
                    targets = [f"{to - here} instructions on" if is_inner else f"relative {place}"]
                text = re.sub(r"(-?0x[0-9a-f]+)?\(%rip\)", "(%rip)", text[: resolved.start()])
            functions.setdefault(function, []).append(f"  {text.split('#')[0].strip()} {targets}")
        return [line for name in sorted(functions) for line in [f"function {name}", *functions[name]]]

    def describe(self):
        return [*self.describe_sections(), *self.describe_symbols(), *self.describe_code()]


expected, actual = (Object(path).describe() for path in sys.argv[1:])
if sum(line.startswith("function") for line in expected) < 5 or len(expected) < 500:
    sys.exit(f"{sys.argv[1]} has too little code to compare")
if expected != actual:
    print(*list(difflib.unified_diff(expected, actual, *sys.argv[1:], lineterm=""))[:60], sep="\n")
    sys.exit(1)
