"""Runs lit with these arguments, and prints its output and exit code.

Where Python lit is installed, as `python-lit`, it runs too, and any difference is a failure.
"""

import difflib
import pathlib
import re
import shutil
import subprocess
import sys

# What differs from run to run, or names a place in one lit's own source.
NOISE = [
    (r"\d+\.\d+(e-\d+)?", "1.0"),
    (r"\d{4}-\d\d-\d\dT[\d:]+", "DATE"),
    (r'"(pid|ts|dur)": \d+', r'"\1": 0'),
    (r"lit-tmp-\w+", "lit-tmp"),
    (r"-\d+((-\d+-\d+)?\.json)", r"-PID\1"),
    (r"(?m)^(python-)?lit: (/\S+\.py:\d+: )?", "lit: "),
    (r"(?m)^usage: .*\n( +.*\n)*", ""),
    (r"\S*/bin/python[\d.]*", "python"),
]


def run(lit):
    for stale in pathlib.Path().rglob(".lit_test_times.txt"):
        stale.unlink()
    command = [*lit, "-j1", "--order=lexical", *sys.argv[1:]]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    text = done.stderr + done.stdout
    for report in sorted(pathlib.Path().glob("report*")):
        text += report.read_text()
        report.unlink()
    for pattern, replacement in NOISE:
        text = re.sub(pattern, replacement, text)
    return f"{text}exit code {done.returncode}\n"


ours = run(["litkit", "lit"])
print(ours, end="")
if shutil.which("python-lit"):
    theirs = run(["python-lit"])
    if theirs != ours:
        lines = theirs.splitlines(True), ours.splitlines(True)
        sys.exit("".join(difflib.unified_diff(*lines, "Python lit", "litkit")))
