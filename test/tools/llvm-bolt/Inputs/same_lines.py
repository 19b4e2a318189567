"""Checks that the symbolizer says the same of each instruction after rewriting as before.

The way back from a new address to its old one is that of -enable-bat, through -aggregate-only.
"""

import subprocess
import sys
from pathlib import Path


def output(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def functions(program: str) -> list[tuple[str, int, int]]:
    rows = (line.split() for line in output("llvm-nm-22", "-nS", program).splitlines())
    return [
        (row[3], int(row[0], 16), int(row[1], 16))
        for row in rows
        if row[2:3] in (["t"], ["T"], ["W"])
    ]


def symbolized(program: str, addresses: list[int]) -> list[str]:
    text = "".join(f"{address:#x}\n" for address in addresses)
    return (
        output("llvm-symbolizer-22", "--inlines", "--functions=none", f"--obj={program}", text=text)
        .strip()
        .split("\n\n")
    )


def main(bolt: str, old: str, new: str) -> None:
    addresses = sorted(
        {start + at for _, start, size in functions(new) for at in range(0, size, 4)}
    )
    starts: dict[str, list[int]] = {}
    for name, start, _ in functions(old):
        starts.setdefault(name, []).append(start)
    # The count of a sample says which address it was.
    profile = Path(new + ".samples")
    profile.write_text(
        "".join(f"S {address:x} {2**32 + index}\n" for index, address in enumerate(addresses))
    )
    pairs = []
    for line in output(
        bolt, new, "-aggregate-only", "-pa", "-p", str(profile), "-o", "-"
    ).splitlines()[1:]:
        _, name, offset, count = line.split()
        plain, _, number = name.partition("/")
        # An instruction that has become several has the sum of their counts.
        if int(count) < 2**33 and plain in starts:
            start = starts[plain][int(number or 1) - 1]
            pairs.append((start + int(offset, 16), addresses[int(count) - 2**32]))
    before, after = symbolized(old, [a for a, _ in pairs]), symbolized(new, [b for _, b in pairs])
    known = [
        (pair, a, b)
        for pair, a, b in zip(pairs, before, after, strict=True)
        if not a.endswith(":0:0")
    ]
    wrong = [f"{pair[0]:#x} -> {pair[1]:#x}:\n{a}\n{b}" for pair, a, b in known if a != b]
    print(f"{len(known)} instructions with a line, {len(wrong)} wrong", *wrong[:3], sep="\n")


main(*sys.argv[1:])
