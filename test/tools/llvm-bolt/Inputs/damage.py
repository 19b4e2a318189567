"""Gives llvm-bolt seeded, damaged copies of a program. It may refuse them, but never crash."""

import random
import subprocess
import sys
from pathlib import Path


def main(program: str, count: str, *flags: str) -> None:
    whole, choice, refused = Path(program).read_bytes(), random.Random(1), 0
    damaged, output = Path(program + ".damaged"), Path(program + ".damaged.out")
    for number in range(int(count)):
        data = bytearray(whole[: choice.randrange(len(whole))] if number % 10 == 0 else whole)
        for _ in range(choice.choice([1, 3, 20]) if data else 0):
            # The headers are at the two ends.
            place = choice.choice(
                [choice.randrange(len(data))] * 4 + [choice.randrange(-2500, 700)]
            )
            data[place % len(data)] ^= 1 << choice.randrange(8)
        damaged.write_bytes(data)
        output.unlink(missing_ok=True)
        command = ["llvm-bolt", str(damaged), "-o", str(output), *flags]
        done = subprocess.run(command, capture_output=True, timeout=60, check=False)
        is_refused = done.returncode == 1 and b"error: " in done.stderr and not output.exists()
        if done.returncode != 0 and not is_refused or b"internal error" in done.stderr:
            sys.exit(f"copy {number}: exit code {done.returncode}: {done.stderr!r}")
        refused += is_refused
    print(f"{refused} of {count} refused")


main(*sys.argv[1:])
