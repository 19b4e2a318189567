"""Times `litkit pass-order` on traces of a million lines, beside only reading them.

Usage: python3 utils/bench/pass_order.py LITKIT LLVM_BIN
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import measure

FUNCTION = """define void @f{number}(ptr %p, i32 %n) {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}}
"""
TRACES = [
    (5900, ["opt", "-O2", "-disable-output", "-debug-pass-manager"]),
    (2380, ["llc", "-O2", "-mtriple=aarch64", "-o", "/dev/null", "-debug-pass=Executions"]),
]


def main() -> None:
    litkit, llvm = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        trace, baseline = Path(scratch, "trace"), Path(scratch, "baseline")
        for functions, (tool, *flags) in TRACES:
            module = "".join(FUNCTION.format(number=number) for number in range(functions)).encode()
            with trace.open("wb") as out:
                subprocess.run([Path(llvm, tool), *flags], input=module, stderr=out, check=True)
            with trace.open("rb") as text:
                subprocess.run([litkit, "pass-order", "--update", baseline], stdin=text, check=True)
            data = trace.read_bytes()
            print(f"{flags[-1]}: {len(data.splitlines())} lines, {len(data) >> 20} MB")
            for reader in ["wc -l", "grep -c ing", f"{litkit} pass-order {baseline}"]:
                print(f"    {measure(['sh', '-c', f'cat {trace} | {reader} | cat'])}: {reader}")


if __name__ == "__main__":
    main()
