"""Measures lint, update-checks and --update-tests on a copy of a suite of LLVM's tests.

Usage: python3 utils/bench/authoring.py LITKIT SUITE LLVM_BIN [EVERY_NTH_TEST]

The suite's config must take its tools from -Dtools=DIR, and write under -Dout=DIR.
"""

from __future__ import annotations

import difflib
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import measure

# Stands in for opt or llc, and gives one instruction of its output another opcode.
SABOTEUR = r"""#!/bin/bash
set -o pipefail
"{tool}" "$@" | awk -v seed={seed} '
    {{ lines[NR] = $0 }}
    /^define |^\t\.cfi_startproc|: .* @/ {{ inside = 1 }}
    inside && /^(  |\t)(%[^ ]+ = )?[a-z]/ {{ places[count++] = NR }}
    END {{
        srand(seed + NR)
        at = places[int(rand() * count)]
        if (lines[at] ~ /^  %/) sub(/ = [a-z]+/, " = XXX", lines[at])
        else sub(/[a-z][a-z0-9]*/, "XXX", lines[at])
        for (n = 1; n <= NR; n++) print lines[n]
    }}'
"""
OPERAND = re.compile(r"^  %\S+ = (?:add|sub|mul|and|or|xor|icmp) [^;\n]*, (\d+)$", re.MULTILINE)


@dataclass
class Suite:
    litkit: str
    root: Path
    tools: Path

    def command(self, *words: str, tools: Path | None = None) -> list[str]:
        places = [f"-Dtools={tools or self.tools}", f"-Dout={self.root.parent / 'out'}"]
        return [self.litkit, *words, *places]

    def update(self, tests: list[Path]) -> None:
        command = self.command("update-checks", *map(str, tests))
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)

    def run(self, tests: list[Path], *flags: str, tools: Path | None = None) -> dict[Path, str]:
        report = self.root.parent / "report.json"
        words = ["lit", "-q", "--builtin-tools", "-o", str(report), *flags, *map(str, tests)]
        subprocess.run(self.command(*words, tools=tools), stdout=subprocess.DEVNULL, check=False)
        results = json.loads(report.read_text())["tests"]
        return {self.root / test["name"].split(" :: ")[1]: test["code"] for test in results}


def read(test: Path) -> str:
    return test.read_bytes().decode("latin-1")


def write(test: Path, text: str) -> None:
    test.write_bytes(text.encode("latin-1"))


def strip(test: Path) -> None:
    text = read(test)
    lists = re.findall(r"check-prefix(?:es)?[= ]+['\"]?([\w,-]+)", text)
    prefixes = "|".join({"CHECK", *(name for names in lists for name in names.split(","))})
    check = rf"^\s*;+\s*({prefixes})(-(NEXT|SAME|LABEL|NOT|DAG|EMPTY|COUNT-\d+))?:"
    lines = text.splitlines(keepends=True)
    write(test, "".join(line for line in lines if not re.match(check, line)))


def report(what: str, good: list[Path], everything: list[Path]) -> None:
    print(f"{what}: {len(good)} of {len(everything)} ({len(good) / len(everything):.1%})")
    for test in sorted(set(everything) - set(good))[:25]:
        print(f"    not {test.parent.name}/{test.name}")


def regenerate(suite: Suite, tests: list[Path]) -> list[Path]:
    for test in tests:
        strip(test)
    start = time.perf_counter()
    suite.update(tests)
    print(f"update-checks took {time.perf_counter() - start:.1f} s")
    passing = [test for test, code in suite.run(tests).items() if code == "PASS"]
    report("Pass with new checks", passing, tests)
    before = {test: read(test) for test in passing}
    suite.update(passing)
    report("Unchanged by a second run", [t for t in passing if read(t) == before[t]], passing)
    return passing


def sabotage(suite: Suite, tests: list[Path]) -> None:
    tools = suite.root.parent / "saboteurs"
    shutil.copytree(suite.tools, tools, symlinks=True)
    for name in ["opt", "llc"]:
        (tools / name).unlink()
        (tools / name).write_text(SABOTEUR.format(tool=suite.tools / name, seed=1))
        (tools / name).chmod(0o755)
    results = suite.run(tests, tools=tools)
    report("Fail when an instruction changes", [t for t in tests if results[t] == "FAIL"], tests)


def changed_lines(old: str, new: str) -> int:
    matcher = difflib.SequenceMatcher(None, old.splitlines(), new.splitlines(), autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    return sum(max(end - start, new_end - new_start) for _, start, end, new_start, new_end in edits)


def repair(suite: Suite, tests: list[Path]) -> None:
    """A repair should touch no more lines than writing all the checks anew does."""
    broken = {}
    for test in tests:
        text = read(test)
        if found := list(OPERAND.finditer(text)):
            start, end = random.Random(test.name).choice(found).span(1)
            broken[test] = text[:start] + str(int(text[start:end]) ^ 1) + text[end:]
            write(test, broken[test])
    results = suite.run(list(broken), "--update-tests")
    failed = [test for test in broken if results[test] != "PASS"]
    fixed = [test for test in failed if results[test] == "FIXED"]
    report("Repaired after one constant changed", fixed, failed)
    touched = {test: changed_lines(broken[test], read(test)) for test in fixed}
    for test in fixed:
        write(test, broken[test])
    suite.update(fixed)
    least = [t for t in fixed if touched[t] <= changed_lines(broken[t], read(t))]
    report("Touched no more lines than changed", least, fixed)


def main() -> None:
    litkit, source, llvm = sys.argv[1:4]
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(litkit, Path(scratch, "suite"), Path(scratch, "tools"))
        shutil.copytree(source, suite.root, copy_function=shutil.copyfile)
        suite.tools.mkdir()
        for tool in Path(llvm).iterdir():
            (suite.tools / tool.name).symlink_to(tool)
        print("lint:", measure(suite.command("lint", str(suite.root))))
        files = [f for part in ["Transforms", "CodeGen"] for f in (suite.root / part).rglob("*.ll")]
        tests = sorted(test for test in files if "autogenerated by" in read(test))
        tests = regenerate(suite, tests[:: int(sys.argv[4]) if sys.argv[4:] else 1])
        sabotage(suite, tests)
        repair(suite, tests)


if __name__ == "__main__":
    main()
