"""set_producer.py NAME < IN > OUT: replaces the block in which bitcode names its producer."""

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


IDENTIFICATION, STRING = 13, 1
bitcode = sys.stdin.buffer.read()
rest = bitcode[12 + 4 * int.from_bytes(bitcode[8:12], "little") :]
bits = block(IDENTIFICATION, STRING, sys.argv[1].encode())
sys.stdout.buffer.write(bitcode[:4] + int(bits[::-1], 2).to_bytes(len(bits) // 8, "little") + rest)
