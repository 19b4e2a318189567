"""Times litkit's llvm-bolt beside LLVM's, with a pre-aggregated profile in PROGRAM.prof.

python3 utils/bench/bolt.py LITKIT LLVM_BOLT PROGRAM...
"""

from __future__ import annotations

import sys
import tempfile

from measure import compare_on_modules

LAYOUT = [
    "-reorder-blocks=ext-tsp",
    "-reorder-functions=cdsort",
    "-split-functions",
    "-split-all-cold",
]


def main(litkit: str, reference: str, *programs: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jobs = {"by a profile": ["-o", f"{folder}/out", *LAYOUT, "-pa", "-p", "{}.prof"]}
        compare_on_modules("llvm-bolt", jobs, litkit, reference, *programs)


if __name__ == "__main__":
    main(*sys.argv[1:])
