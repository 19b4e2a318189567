"""Times litkit's llc beside LLVM's on the given modules, which are for AArch64.

python3 utils/bench/llc.py LITKIT LLVM_LLC MODULE...
"""

from __future__ import annotations

import sys

from measure import compare_on_modules

JOBS = {
    "-O0, object": ["-O0", "-filetype=obj", "-o=-"],
    "-O2, object": ["-O2", "-filetype=obj", "-o=-"],
    "-O2, text": ["-O2", "-o=-"],
    "-O2, traced": ["-O2", "-filetype=obj", "-o=-", "-debug-pass=Executions"],
}

if __name__ == "__main__":
    compare_on_modules("llc", JOBS, *sys.argv[1:])
