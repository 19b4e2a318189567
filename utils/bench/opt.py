"""Times litkit's opt beside LLVM's on the given modules.

python3 utils/bench/opt.py LITKIT LLVM_OPT MODULE...
"""

from __future__ import annotations

import sys

from measure import compare_on_modules

PASSES = "-passes=mem2reg,loop-simplify,lcssa,dce"
JOBS = {
    "-O2": ["-S", "-O2"],
    "read, verify, print": ["-S"],
    "four passes": ["-S", PASSES],
    "four passes, traced": ["-disable-output", "-debug-pass-manager", PASSES],
    "print<block-freq>": ["-disable-output", "-passes=print<block-freq>"],
}


if __name__ == "__main__":
    compare_on_modules("opt", JOBS, *sys.argv[1:])
