"""every-function.py write: turns nvcc's preprocessed headers on standard input into a kernel for each device function.
every-function.py effects PTX: prints what each kernel does to memory beyond plain loads and stores.
"""

import re
import sys
from pathlib import Path

TYPE = (
    r"(?:const |volatile |unsigned |signed |long |short )*"
    r"(?:int|char|short|long|unsigned|float|double|bool|size_t|(?:u?(?:char|short|int|longlong)|float|double)[24])"
)
# The runtime's functions, nvcc's own helpers, and those that new GPUs lack or that take only constants.
LEFT_OUT = re.compile(
    r"^_*cuda|_impl$|Atomic|^__nvvm|^__pm|^__prof_trigger|^_*(all|any|ballot|shfl(_up|_down|_xor)?)$|assert|^nanf?$"
)


def functions(text):
    text = re.sub(r"^#.*", "", text, flags=re.MULTILINE)
    found = set()
    for statement in re.split(r"[;{}]", text):
        if "__attribute__((device))" not in statement or "long double" in statement:
            continue
        statement = re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)", "", statement)
        statement = re.sub(r'\b(static|__inline__|inline|extern|constexpr)\b|"C"|noexcept.*|throw ?\(\)', "", statement)
        head = re.fullmatch(rf"({TYPE}|void) (\w+) ?\((.*)\)", " ".join(statement.split()))
        if not head or LEFT_OUT.search(head[2]):
            continue
        listed = [] if head[3].strip() in ("", "void") else head[3].split(",")
        parameters = [re.fullmatch(rf"\s*({TYPE}\s*\*?)\s*\w*\s*(=.*)?", parameter) for parameter in listed]
        if all(parameters):
            found.add((head[2], head[1], tuple(parameter[1].strip() for parameter in parameters)))
    return sorted(found)


def write():
    print("#include <type_traits>")
    for number, (name, result, parameters) in enumerate(functions(sys.stdin.read())):
        declared = "".join(f", {kind} a{index}" for index, kind in enumerate(parameters))
        call = f"{name}({', '.join(f'a{index}' for index in range(len(parameters)))})"
        # The first result is not used, and the next two come from equal calls.
        uses = "" if result == "void" else f"auto *to = ({result} *)out; to[0] = {call}; to[1] = {call};"
        print(f'extern "C" __global__ void k{number}_{name}(void *out{declared}) {{')
        print(f'  static_assert(std::is_same<decltype({call}), {result}>::value, "");\n  {call}; {uses}\n}}')


def effects(path):
    for kernel in sorted(Path(path).read_text().split(".entry ")[1:]):
        steps = re.findall(r"\b(?:atom|red|fence|membar|(?:ld|st)\.global\.(?:c[agsv]|lu|w[bt]))\.[\w.]*", kernel)
        print(kernel.split("(")[0], *map(meaning, steps))


def meaning(step):
    """Without the address space, the defaults, and a sign that makes no difference."""
    words = step.split(".")
    if not {"min", "max"} & set(words):
        words = [re.sub(r"^[su](?=\d)", "b", word) for word in words]
    # LLVM's compare-and-swap is at least 32 bits wide, and has the scope of the system.
    ignored = ["global", "relaxed", "gpu", *(["sys", "b16", "b32"] if "cas" in words else [])]
    return ".".join(sorted(word for word in words if word not in ignored))


if sys.argv[1] == "write":
    write()
else:
    effects(sys.argv[2])
