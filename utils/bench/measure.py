"""Times whole processes, side by side."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LIMIT_SECONDS = 20
TIMED_OUT = 124


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    exit_code: int

    def __str__(self) -> str:
        if self.exit_code == TIMED_OUT:
            return f"> {LIMIT_SECONDS} s"
        return f"{self.seconds * 1000:.1f} ms, {self.peak_mb:.0f} MB"


def measure(command: Sequence[str]) -> Cost:
    """The median time of a few runs. A first run under GNU time gives the peak memory."""
    quiet = subprocess.DEVNULL
    with tempfile.NamedTemporaryFile("r") as report:
        wrappers = ["timeout", str(LIMIT_SECONDS), "time", "-qf%M", "-o", report.name]
        start = time.perf_counter()
        code = subprocess.call([*wrappers, *command], stdin=quiet, stdout=quiet, stderr=quiet)
        first = time.perf_counter() - start
        peak_mb = int(report.read() or 0) / 1024
    times = []
    for _ in range(min(21, int(1 / first))):
        start = time.perf_counter()
        subprocess.call(command, stdin=quiet, stdout=quiet, stderr=quiet)
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times or [first]), peak_mb, code)


def ratio(theirs: Cost, ours: Cost) -> str:
    if theirs.exit_code == TIMED_OUT:
        return f"> {theirs.seconds / ours.seconds:.0f}"
    if theirs.exit_code != ours.exit_code:
        return f"exit codes differ: {theirs.exit_code} and {ours.exit_code}"
    return f"{theirs.seconds / ours.seconds:.1f}"


def compare_on_modules(
    tool: str, jobs: dict[str, list[str]], litkit: str, reference: str, *modules: str
) -> None:
    print("| Module | Job | LLVM | litkit | Times faster |")
    print("| --- | --- | --- | --- | --- |")
    for module in map(Path, modules):
        name = f"{module.stem}, {module.stat().st_size / 1e6:.1f} MB"
        for job, flags in jobs.items():
            arguments = [flag.replace("{}", str(module)) for flag in [*flags, "{}"]]
            theirs, ours = measure([reference, *arguments]), measure([litkit, tool, *arguments])
            print(f"| {name} | {job} | {theirs} | {ours} | {ratio(theirs, ours)} |", flush=True)
