"""Times `litkit lit` beside Python lit on a generated suite of 50,000 tests.

Usage: python3 lit/bench/runner.py LITKIT PYTHON_LIT
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIG = """import lit.formats
config.name = "generated"
config.suffixes = [".test"]
config.test_format = lit.formats.ShTest()
"""
FOLDERS, TESTS_PER_FOLDER, RUNS = 500, 100, 3


def generate(root: Path) -> None:
    (root / "lit.cfg.py").write_text(CONFIG)
    for folder in (root / f"folder{number}" for number in range(FOLDERS)):
        folder.mkdir()
        for number in range(TESTS_PER_FOLDER):
            text = f"RUN: echo {number} | FileCheck %s\nCHECK: {number}\n"
            (folder / f"t{number}.test").write_text(text)


def measure(command: list[str], root: Path) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the largest process."""
    (root / ".lit_test_times.txt").unlink(missing_ok=True)
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        timed = ["time", "-qf%M", "-o", peak.name, *command, str(root)]
        subprocess.run(timed, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start, int(peak.read()) / 1024


def main() -> None:
    litkit, python_lit = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        generate(root)
        for option in "--show-suites", "--show-tests", "--no-execute":
            commands = [python_lit, option], [litkit, "lit", option]
            runs = [[measure(command, root) for command in commands] for _ in range(RUNS)]
            theirs, ours = ([*map(statistics.median, zip(*side))] for side in zip(*runs))
            print(
                f"{option}: Python lit {theirs[0]:.2f} s, {theirs[1]:.0f} MB; "
                f"litkit {ours[0]:.3f} s, {ours[1]:.0f} MB; {theirs[0] / ours[0]:.1f} times faster"
            )


if __name__ == "__main__":
    main()
