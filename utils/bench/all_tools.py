"""Times every tool, in each way that it is called, beside its reference and at ten times the size.

python3 utils/bench/all_tools.py LITKIT LLVM_BIN PYTHON_LIT [PART_OF_A_NAME]
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import workloads
from measure import Cost, measure, ratio

FUNCTIONS, LINES, TESTS = 100, 10_000, 200
BOLT = "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"
# A name, the command, and the reference's if that is another one ("" where there is none).
JOBS: list[tuple[str, str, str | None]] = [
    ("FileCheck, one line", "FileCheck one -input-file=one", None),
    ("FileCheck", "FileCheck checks -input-file=input", None),
    ("FileCheck, failing", "FileCheck failing -input-file=input", None),
    ("FileCheck, dump", "FileCheck checks -input-file=input -v -dump-input=always", None),
    ("FileCheck --diff", "FileCheck failing -input-file=input --diff", ""),
    ("not", "not false", None),
    ("count", "count 0", None),
    ("split-file", "split-file parts split", None),
    ("lit, one test", "lit python/t0.test", None),
    ("lit, Python config", "lit python", None),
    ("lit, lit.toml", "lit toml", "lit python"),
    ("lit, all reports", "lit python -a -o out --xunit-xml-output=xml --time-trace-output=t", None),
    ("lit, tests of opt", "lit opt", None),
    ("lint", "litkit lint toml", ""),
    ("update-checks", "litkit update-checks --dry-run opt", ""),
    ("pass-order", "litkit pass-order --update baseline < trace", ""),
    ("opt, one function", "opt -S -passes=instcombine tiny.ll", None),
    ("opt -S", "opt -S plain.ll", None),
    ("opt -O2", "opt -S -O2 plain.ll", None),
    ("opt -O2, traced", "opt -S -O2 plain.ll -debug-pass-manager", None),
    ("opt -O2, dumps", "opt -S -O2 plain.ll -print-after=instcombine", None),
    ("opt -O2, remarks", "opt -S -O2 lines.ll -pass-remarks-output=out", None),
    ("llvm-opt-report", "llvm-opt-report yaml", None),
    ("llc, one function", "llc -mtriple=aarch64-linux-gnu tiny.ll -o out", None),
    ("llc -O0", "llc -O0 -filetype=obj plain.ll -o out", None),
    ("llc -O2", "llc -filetype=obj optimised.ll -o out", None),
    ("llc -O2, text", "llc optimised.ll -o out", None),
    ("llc -O2, traced", "llc optimised.ll -o out -debug-pass=Executions", None),
    ("llc -O2, dumps", "llc optimised.ll -o out -print-after=greedy", None),
    ("llvm-bolt", f"llvm-bolt program -o out -data=profile {BOLT}", None),
    ("llvm-bolt, printing", f"llvm-bolt program -o out -data=profile {BOLT} -print-cfg", None),
]


def prepare(folder: Path, llvm: Path, scale: int) -> None:
    folder.mkdir()
    workloads.compile_c(folder, llvm, scale * FUNCTIONS)
    workloads.write_text(folder, scale * LINES)
    for name, config, test in [
        ("python", workloads.PYTHON_CONFIG, workloads.LIGHT_TEST),
        ("toml", workloads.TOML_CONFIG, workloads.LIGHT_TEST),
        ("opt", workloads.PYTHON_CONFIG, workloads.OPT_TEST),
    ]:
        workloads.write_suite(folder / name, config, test, scale * TESTS)


def main(litkit: str, llvm: str, python_lit: str, wanted: str = "") -> None:
    system_path, llvm_bin = os.environ["PATH"], Path(llvm).resolve()
    # Interpreters differ in how long they take to start, so both runners get the same one.
    os.environ["LIT_PYTHON"] = str(Path(python_lit).resolve().with_name("python3"))

    def run(command: str, folder: Path, *tools: Path) -> Cost:
        os.chdir(folder)
        os.environ["PATH"] = os.pathsep.join([*map(str, tools), system_path])
        return measure(["sh", "-c", command] if "<" in command else command.split())

    with tempfile.TemporaryDirectory() as scratch:
        usual, large, ours, theirs = (Path(scratch, name) for name in ("1", "10", "ours", "lit"))
        subprocess.check_call([litkit, "link", ours])
        (ours / "litkit").symlink_to(Path(litkit).resolve())
        theirs.mkdir()
        (theirs / "lit").symlink_to(Path(python_lit).resolve())
        prepare(usual, llvm_bin, 1)
        prepare(large, llvm_bin, 10)
        print("| Job | Reference | litkit | Times faster | litkit at 10 times the size |")
        print("| --- | --- | --- | --- | --- |")
        for name, command, other in (job for job in JOBS if wanted in job[0]):
            reference = None if other == "" else run(other or command, usual, theirs, llvm_bin)
            cost, grown = (run(command, folder, ours) for folder in (usual, large))
            cells = [name, reference or "", cost, ratio(reference, cost) if reference else ""]
            is_fixed = "one" in name.split() or name in ("not", "count")
            print("|", " | ".join(map(str, [*cells, "" if is_fixed else grown])), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
