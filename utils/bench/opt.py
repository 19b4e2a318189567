"""Times litkit's opt beside LLVM's on the given modules.

python3 utils/bench/opt.py LITKIT LLVM_OPT MODULE...
"""

from __future__ import annotations

import sys
from pathlib import Path

from measure import measure, ratio

PASSES = "-passes=mem2reg,loop-simplify,lcssa,dce"
JOBS = {
    "read, verify, print": ["-S"],
    "four passes": ["-S", PASSES],
    "four passes, traced": ["-disable-output", "-debug-pass-manager", PASSES],
    "print<block-freq>": ["-disable-output", "-passes=print<block-freq>"],
}


def main(litkit: str, reference: str, *modules: str) -> None:
    print("| Module | Job | LLVM | litkit | Times faster |")
    print("| --- | --- | --- | --- | --- |")
    for module in map(Path, modules):
        name = f"{module.stem}, {module.stat().st_size / 1e6:.1f} MB"
        for job, flags in JOBS.items():
            arguments = [*flags, str(module)]
            theirs, ours = measure([reference, *arguments]), measure([litkit, "opt", *arguments])
            print(f"| {name} | {job} | {theirs} | {ours} | {ratio(theirs, ours)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
