"""Prints seeded samples all over a program's code, so that any block may be hot or cold."""

import random
import struct
import sys
from pathlib import Path


def main(program: str, seed: str) -> None:
    data = Path(program).read_bytes()
    (table,) = struct.unpack_from("<Q", data, 0x28)
    (count,) = struct.unpack_from("<H", data, 0x3C)
    choice = random.Random(seed)
    for index in range(count):
        flags, address, _, size = struct.unpack_from("<4Q", data, table + 64 * index + 8)
        is_code = flags & 4
        for place in range(address, address + size if is_code else 0, 4):
            if choice.random() < 0.08:
                print(f"S {place:x} {choice.randrange(1, 1000)}")


main(*sys.argv[1:])
