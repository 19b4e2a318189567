"""`lit_config`: what holds for a whole run."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, NoReturn

    from lit.TestingConfig import TestingConfig

_LEVELS = ["fatal", "error", "warning", "note"]


class LitConfig:
    def __init__(
        self,
        progname: str,
        path: Iterable[str],
        diagnostic_level: str = "note",
        useValgrind: bool = False,
        valgrindLeakCheck: bool = False,
        valgrindArgs: Iterable[str] = (),
        noExecute: bool = False,
        debug: bool = False,
        isWindows: bool = False,
        order: str = "smart",
        params: dict[str, Any] | None = None,
        config_prefix: str | None = None,
        maxIndividualTestTime: int | None = None,
        maxRetriesPerTest: int | None = None,
        parallelism_groups: dict[str, int | None] | None = None,
        per_test_coverage: bool = False,
        gtest_sharding: bool = True,
        update_tests: bool = False,
        quiet: bool = False,
    ) -> None:
        self.progname = progname
        self.path = list(path)
        self.diagnostic_level = "error" if quiet else diagnostic_level
        self.quiet = self.diagnostic_level == "error"
        self.useValgrind = useValgrind
        self.valgrindLeakCheck = valgrindLeakCheck
        self.valgrindUserArgs = list(valgrindArgs)
        self.valgrindArgs: list[str] = []
        self.noExecute = noExecute
        self.debug = debug
        self.isWindows = isWindows
        self.order = order
        self.params = dict(params or {})
        self.bashPath: str | None = None
        self.config_prefix = prefix = config_prefix or "lit"
        self.suffixes = ["cfg.py", "cfg"]
        self.config_names = [f"{prefix}.{suffix}" for suffix in self.suffixes]
        self.site_config_names = [f"{prefix}.site.{suffix}" for suffix in self.suffixes]
        self.local_config_names = [f"{prefix}.local.{suffix}" for suffix in self.suffixes]
        self.numErrors = 0
        self.numWarnings = 0
        self.maxRetriesPerTest = maxRetriesPerTest
        self.parallelism_groups = dict(parallelism_groups or {})
        self.per_test_coverage = per_test_coverage
        self.gtest_sharding = gtest_sharding
        self.update_tests = update_tests
        self.test_updaters: list[object] = []
        self.maxIndividualTestTimeIsSupported = (True, "")
        self.forced_timeout = maxIndividualTestTime
        self._timeout = maxIndividualTestTime or 0

    @property
    def maxIndividualTestTime(self) -> int:
        return self._timeout

    @maxIndividualTestTime.setter
    def maxIndividualTestTime(self, seconds: int) -> None:
        if not isinstance(seconds, int):
            self.fatal("maxIndividualTestTime must set to a value of type int.")
        if seconds < 0:
            self.fatal("The timeout per test must be >= 0 seconds")
        self.note_forced_timeout("The test suite", seconds)
        self._timeout = seconds if self.forced_timeout is None else self.forced_timeout

    def note_forced_timeout(self, requester: str, seconds: int) -> None:
        forced = self.forced_timeout
        if seconds and forced not in (None, seconds):
            self.note(
                f"{requester} configuration requested an individual test timeout of {seconds} "
                f"seconds but a timeout of {forced} seconds was requested on the command line. "
                f"Forcing timeout to be {forced} seconds."
            )

    def timeout_for(self, config: TestingConfig) -> int:
        if self.forced_timeout is not None:
            return self.forced_timeout
        return config.maxIndividualTestTime or self._timeout

    @property
    def per_test_coverage(self) -> bool:
        return self._per_test_coverage

    @per_test_coverage.setter
    def per_test_coverage(self, value: bool) -> None:
        if not isinstance(value, bool):
            self.fatal("per_test_coverage must set to a value of type bool.")
        self._per_test_coverage = value

    def load_config(self, config: TestingConfig, path: str) -> TestingConfig:
        self.dbg(f"load_config from {path!r}")
        config.load_from_path(path, self)
        return config

    def getBashPath(self) -> str:
        from lit.util import which

        if self.bashPath is None:
            self.bashPath = which("bash", os.pathsep.join(self.path)) or which("bash") or ""
        return self.bashPath

    def getToolsPath(self, dir: str | None, paths: str, tools: Sequence[str]) -> str | None:
        from lit.util import checkToolsPath, which, whichTools

        if dir is None or not os.path.isabs(dir) or not os.path.isdir(dir):
            dir = whichTools(tools, paths)
        elif not checkToolsPath(dir, tools):
            return None
        self.bashPath = which("bash", dir) or ""
        return dir

    def substitute(self, string: str) -> str:
        try:
            return string % self.params
        except KeyError as error:
            key = error.args[0]
            self.fatal(f"unable to find {key!r} parameter, use '--param={key}=VALUE'")

    def run_command_cached(self, cmd: Any, allow_failure: bool = False, **kwargs: Any) -> Any:
        from lit.util import runCommandCached

        command = tuple(cmd) if isinstance(cmd, list) else cmd
        return runCommandCached(self, command, allow_failure, **kwargs)

    def diagnostic_level_enabled(self, kind: str) -> bool:
        if kind == "debug":
            return self.debug
        return _LEVELS.index(kind) <= _LEVELS.index(self.diagnostic_level)

    def _write_message(self, kind: str, message: object) -> None:
        if self.diagnostic_level_enabled(kind):
            caller = sys._getframe(2)
            place = f"{os.path.abspath(caller.f_code.co_filename)}:{caller.f_lineno}"
            sys.stderr.write(f"{self.progname}: {place}: {kind}: {message}\n")

    def dbg(self, message: object) -> None:
        self._write_message("debug", message)

    def note(self, message: object) -> None:
        self._write_message("note", message)

    def warning(self, message: object) -> None:
        self._write_message("warning", message)
        self.numWarnings += 1

    def error(self, message: object) -> None:
        self._write_message("error", message)
        self.numErrors += 1

    def fatal(self, message: object) -> NoReturn:
        self._write_message("fatal", message)
        sys.exit(2)
