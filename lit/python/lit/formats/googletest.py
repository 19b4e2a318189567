"""GoogleTest programs. Each runs in a few shards, and its own report gives the tests' results."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from lit import _runner, util
from lit.formats.base import TestFormat
from lit.Test import FAIL, PASS, SKIPPED, TIMEOUT, UNRESOLVED, UNSUPPORTED, Result, Test, TestSuite

if TYPE_CHECKING:
    from lit.LitConfig import LitConfig
    from lit.TestingConfig import TestingConfig

LARGEST_SHARD = 512


class GoogleTest(TestFormat):
    def __init__(
        self,
        test_sub_dirs: str,
        test_suffix: str,
        run_under: Iterable[str] | str = (),
        test_prefix: str | None = None,
    ) -> None:
        self.test_sub_dirs = str(test_sub_dirs).split(";")
        self.test_suffixes = {test_suffix, test_suffix + ".py"}
        self.test_prefixes = {test_prefix} if test_prefix else None
        self.run_under = run_under
        self.seen_executables: set[str] = set()

    def prepareCmd(self, cmd: list[str]) -> list[str]:
        under = shlex.split(self.run_under) if isinstance(self.run_under, str) else self.run_under
        return [*under, *[sys.executable] * cmd[0].endswith(".py"), *cmd]

    def get_num_tests(self, path: str, litConfig: LitConfig, localConfig: TestingConfig) -> Any:
        command = self.prepareCmd([path, "--gtest_list_tests", "--gtest_filter=-*DISABLED_*"])
        try:
            listing = subprocess.check_output(command, env=localConfig.environment)
        except (OSError, subprocess.CalledProcessError) as error:
            output = getattr(error, "output", "")
            litConfig.warning(
                f"unable to discover google-tests in {path!r}: {error}. Process output: {output}"
            )
            return None
        return sum(line.startswith(b"  ") for line in listing.splitlines())

    def getTestsInDirectory(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        for subfolder in self.test_sub_dirs:
            folder = testSuite.getSourcePath((*path_in_suite, subfolder))
            if not os.path.isdir(folder):
                continue
            for name in util.listdir_files(folder, self.test_suffixes, None, self.test_prefixes):
                program = os.path.join(folder, name)
                if program in self.seen_executables:
                    litConfig.warning(
                        f"Skip adding {program!r} since it has been added to the test pool"
                    )
                    continue
                self.seen_executables.add(program)
                count = self.get_num_tests(program, litConfig, localConfig)
                for shard in _shards(count, litConfig.gtest_sharding):
                    parts = [program, testSuite.config.name, str(os.getpid()), *shard]
                    report = None if count is None else "-".join(parts) + ".json"
                    path = (*path_in_suite, subfolder, name, *shard)
                    yield Test(testSuite, path, localConfig, program, report)

    def execute(self, test: Test, litConfig: LitConfig) -> Result:
        if test.config.unsupported:
            return Result(UNSUPPORTED, "Test is unsupported")
        report = test.gtest_json_file
        if report is None:
            return Result(FAIL)
        if litConfig.noExecute:
            return Result(PASS)
        program = self.prepareCmd([test.getFilePath()])
        shard = _Shard(test, _variables(test, litConfig), [*litConfig.valgrindArgs, *program])
        try:
            if not shard.run():
                seconds = test.config.maxIndividualTestTime
                return Result(TIMEOUT, f"{shard.log()}Reached timeout of {seconds} seconds")
            with open(report, encoding="utf-8", errors="replace") as file:
                return shard.result(json.load(file), " ".join(program))
        except FileNotFoundError:
            return Result(FAIL, f"{shard.log()}shard JSON output does not exist: {report}")
        except (ValueError, KeyError) as error:
            return Result(FAIL, f"{shard.log()}shard JSON output cannot be read: {report}: {error}")
        finally:
            if os.path.exists(report):
                os.remove(report)


class _Shard:
    """One run of a program."""

    def __init__(self, test: Test, variables: dict[str, str], command: list[str]) -> None:
        self.test, self.variables, self.command = test, variables, command
        self.out, self.status = "", 127

    def run(self) -> bool:
        """Whether it ended in time."""
        config = self.test.config
        environment = {k: str(v) for k, v in {**config.environment, **self.variables}.items()}
        self.out, self.status, is_late = _runner.run_program(
            self.command, environment, config.maxIndividualTestTime, "2>&1"
        )
        return not is_late

    def log(self, body: str | None = None) -> str:
        words = [f"{name}={value}" for name, value in self.variables.items()] + self.command
        return f"Script(shard):\n--\n{' '.join(words)}\n--\n\n{body or self._ending()}"

    def _ending(self) -> str:
        return f"{self.out}\n--\nexit: {self.status}\n--\n"

    def result(self, report: dict[str, Any], program: str) -> Result:
        if self.variables["GTEST_SHUFFLE"] == "1":
            self.variables["GTEST_RANDOM_SEED"] = str(report.get("random_seed", 0))
        cases = [
            (group["name"], case)
            for group in report["testsuites"]
            for case in group["testsuite"]
            if case["result"] != "SUPPRESSED"
        ]
        detailed = (_result(program, group, case, self.out) for group, case in cases)
        failures = "".join(r.output + "\n" * (r.code is FAIL) for r in detailed if r.code.isFailure)
        shard = Result(FAIL, self.log(failures)) if failures else Result(PASS)
        path, file = self.test.path_in_suite, self.test.getFilePath()
        parts: list[tuple[Sequence[str], Result]] = [
            ((*path[:-2], group, case["name"]), _result(file, group, case)) for group, case in cases
        ]
        if self.status and not failures:
            # Every test passed, but the program did not: a sanitizer found a leak, say.
            shard = Result(FAIL, self.log("\n" + self._ending()))
            parts.append((path, Result(FAIL, shard.output, 0.0)))
        if not self.test.isExpectedToFail():
            shard.parts = parts
        return shard


def _shards(tests: int | None, is_sharded: bool) -> list[tuple[str, ...]]:
    """Each shard's last path components. There are enough to keep every core busy."""
    if tests is None:
        return [("failed_to_discover_tests_from_gtest",)]
    if not is_sharded:
        return [()]
    size = LARGEST_SHARD
    while size > 1 and -(-tests // size) < util.usable_core_count():
        size //= 2
    count = -(-tests // size)
    return [(str(index), str(count)) for index in range(count)]


def _variables(test: Test, litConfig: LitConfig) -> dict[str, str]:
    variables = {"GTEST_OUTPUT": f"json:{test.gtest_json_file}"}
    variables["GTEST_SHUFFLE"] = "1" if litConfig.order == "random" else "0"
    if litConfig.gtest_sharding:
        index, count = test.path_in_suite[-2:]
        variables["GTEST_TOTAL_SHARDS"] = os.environ.get("GTEST_TOTAL_SHARDS", count)
        variables["GTEST_SHARD_INDEX"] = os.environ.get("GTEST_SHARD_INDEX", index)
    return variables


def _result(program: str, group: str, case: dict[str, Any], out: str = "") -> Result:
    name = f"{group}.{case['name']}"
    result = Result(PASS, f"Script:\n--\n{program} --gtest_filter={name}\n--\n")
    if "failures" in case:
        printed = out.partition(f"[ RUN      ] {name}\n")[2].partition("[  FAILED  ]")[0]
        messages = "".join(failure["failure"] + "\n" for failure in case["failures"])
        result.code = FAIL
        result.output += (printed + "\n" if printed else "") + messages
    elif case["result"] in ("SKIPPED", "COMPLETED"):
        result = Result(SKIPPED if case["result"] == "SKIPPED" else PASS)
    else:
        result.code = UNRESOLVED
        result.output += "unresolved test result\n"
    result.elapsed = float(str(case.get("time", 0)).rstrip("s"))
    result.start = time.time() - result.elapsed
    return result
