"""The classes that formats derive from."""

from __future__ import annotations

import os

import lit
from lit import _runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    import lit.Test
    from lit.LitConfig import LitConfig
    from lit.Test import Test, TestSuite
    from lit.TestingConfig import TestingConfig


class TestFormat:
    def getTestsForPath(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        yield lit.Test.Test(testSuite, path_in_suite, localConfig)


class FileBasedTest(TestFormat):
    """A test for each file with one of the config's suffixes."""

    def getTestsForPath(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        name = path_in_suite[-1]
        is_left_out = name.startswith(".") or name in localConfig.excludes
        if not is_left_out and name.endswith(tuple(localConfig.suffixes)):
            yield lit.Test.Test(testSuite, path_in_suite, localConfig)

    def getTestsInDirectory(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        for entry in os.scandir(testSuite.getSourcePath(path_in_suite)):
            if not entry.is_dir():
                path = (*path_in_suite, entry.name)
                yield from self.getTestsForPath(testSuite, path, litConfig, localConfig)


class ExecutableTest(FileBasedTest):
    """Each file is a program, which passes by exiting with 0."""

    def execute(self, test: Test, litConfig: LitConfig) -> Any:
        if test.config.unsupported:
            return lit.Test.UNSUPPORTED, "Test is unsupported"
        if litConfig.noExecute:
            return lit.Test.PASS, ""
        seconds = test.config.maxIndividualTestTime
        out, status, is_late = _runner.run_program([test.getSourcePath()], {**os.environ}, seconds)
        if is_late:
            return lit.Test.TIMEOUT, f"{out}\nReached timeout of {seconds} seconds"
        return (lit.Test.FAIL, out) if status else (lit.Test.PASS, "")
