"""Writes bitcode that names LLVM 23 as its producer, with a module version that LLVM 22 does not know."""

import sys


def fixed(value, width):
    return format(value, f"0{width}b")[::-1]


def variable(value, width):
    low, rest = value % (1 << width - 1), value >> width - 1
    return fixed(low, width - 1) + ("1" + variable(rest, width) if rest else "0")


def aligned(bits):
    return bits + "0" * (-len(bits) % 32)


def block(identifier, code, operands):
    """A block with one unabbreviated record."""
    record = fixed(3, 2) + "".join(variable(field, 6) for field in [code, len(operands), *operands])
    body = aligned(record + fixed(0, 2))
    return aligned(fixed(1, 2) + variable(identifier, 8) + variable(2, 4)) + fixed(len(body) // 32, 32) + body


IDENTIFICATION, MODULE = 13, 8
bits = block(IDENTIFICATION, 1, b"LLVM23.1.0") + block(MODULE, 1, [99]) + "0" * 64
sys.stdout.buffer.write(b"BC\xc0\xde" + int(bits[::-1], 2).to_bytes(len(bits) // 8, "little"))
