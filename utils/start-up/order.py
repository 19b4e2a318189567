"""Writes order.ld, which puts the code of a usual FileCheck call on few pages. Needs Valgrind.

python3 utils/start-up/order.py RELEASE_LITKIT
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

CHECKS = """; RUN: opt -S %s | FileCheck %s
; CHECK-LABEL: define {{[^@]+}}@f(
; CHECK-SAME: i32 [[X:%.*]]) #[[#N:]] {
; CHECK-NEXT:  [[A:%[a-z0-9]+]] = add i32 [[X]], [[#N + 1]]
; CHECK-NOT:   mul
; CHECK-DAG:   store {{(i32|i64)}} [[A]]
; CHECK-DAG:   call
; CHECK:       ret{{$}}
; CHECK-EMPTY:
; OTHER-COUNT-2: text
"""
INPUT = "define void @f(i32 %x) #0 {\n  %a = add i32 %x, 1\n  call\n  store i32 %a\n  ret\n\n"
# The usual call, and then one that needs the parser of flags.
CALLS = [
    "--check-prefix=CHECK --check-prefixes=OTHER",
    "--input-file input --implicit-check-not x1",
]


def functions_run(litkit: str, flags: str) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        text = INPUT + "text\n" * 99
        Path(folder, "checks").write_text(CHECKS + "text\n" * 99)
        Path(folder, "input").write_text(text)
        callgrind = "valgrind -q --tool=callgrind --demangle=no --callgrind-out-file=calls"
        command = [*callgrind.split(), os.path.abspath(litkit), "FileCheck", "checks"]
        subprocess.run([*command, *flags.split()], input=text, text=True, cwd=folder, check=True)
        return set(re.findall(r"fn=\(\d+\) ([^'\n]+)", Path(folder, "calls").read_text()))


def libc_members(functions: set[str]) -> set[str]:
    libc = subprocess.check_output(["cc", "-print-file-name=libc.a"], text=True).strip()
    symbols = subprocess.check_output(["nm", "--quiet", "-A", libc], text=True)
    defined = re.findall(r":([\w-]+)\.o:\w+ [TtWi] (\S+)", symbols)
    # The processor decides which form of a string function runs.
    members = (member for member, name in defined if name in functions)
    return {re.sub(r"-(avx|evex|sse).*", "-*", member) for member in members}


def pattern(name: str) -> str:
    """Without the hashes, which change with every build."""
    return re.sub(
        r"(?<=17h)[0-9a-f]{16}E.*|(?<=Cs)[0-9A-Za-z]+_|(?<=B)[0-9A-Za-z]{1,2}_", "*", name
    )


def main(litkit: str) -> None:
    sizes = Counter[str]()
    symbols = subprocess.check_output(["nm", "--print-size", litkit], text=True)
    for size, name in re.findall(r" (\w+) [Tt] (_ZN\S+|_R\S+|main)\n", symbols):
        sizes[pattern(name)] += int(size, 16)
    lines = ["/* Written by order.py. A stale line costs only time. */"]
    lines += ["SECTIONS { .text.start : {"]
    for functions in (functions_run(litkit, flags) for flags in CALLS):
        lines += [f"*libc.a:{name}.o(.text .text.*)" for name in sorted(libc_members(functions))]
        # A pattern that fits many forms of a generic function goes last, to keep the others close.
        ours = sorted(set(map(pattern, functions)) & set(sizes), key=lambda n: (sizes[n], n))
        lines += [f"*(.text*.{name})" for name in ours]
    lines += ["} } INSERT BEFORE .text;\n"]
    Path(__file__).with_suffix(".ld").write_text("\n".join(dict.fromkeys(lines)))


if __name__ == "__main__":
    main(*sys.argv[1:])
