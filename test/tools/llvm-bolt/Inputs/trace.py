"""Runs a static program under QEMU, and prints its pre-aggregated profile."""

import os
import subprocess
import sys
from collections import Counter

one_by_one = {**os.environ, "QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
command = ["qemu-aarch64", "-d", "exec,nochain", sys.argv[1]]
log = subprocess.run(command, env=one_by_one, check=True, text=True, capture_output=True).stderr
steps = [int(line.split("/")[1], 16) for line in log.splitlines() if line.startswith("Trace")]
records: Counter[str] = Counter()
start = steps[0]
for here, following in zip(steps, [*steps[1:], 0], strict=True):
    if following != here + 4:
        records.update(
            [f"F {start:x} {here:x} {{}}", f"B {here:x} {following:x} {{}} 0"][
                : 1 + bool(following)
            ]
        )
        start = following
for record, count in records.items():
    print(record.format(count))
