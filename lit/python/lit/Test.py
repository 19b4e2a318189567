"""Tests and their results, as formats see them."""

from __future__ import annotations

import os

from lit import _runner
from lit.BooleanExpression import BooleanExpression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, ClassVar

    from lit.TestingConfig import TestingConfig


class ResultCode:
    """There is one object for each name."""

    _instances: ClassVar[dict[str, ResultCode]] = {}
    name: str
    label: str
    isFailure: bool

    def __new__(cls, name: str, label: str, isFailure: bool) -> ResultCode:
        code = cls._instances.setdefault(name, super().__new__(cls))
        code.name, code.label, code.isFailure = name, label, isFailure
        return code

    def __getnewargs__(self) -> tuple[str, str, bool]:
        return self.name, self.label, self.isFailure

    def __repr__(self) -> str:
        return f"ResultCode({self.name!r}, {self.isFailure!r})"

    @staticmethod
    def all_codes() -> list[ResultCode]:
        return list(ResultCode._instances.values())


EXCLUDED = ResultCode("EXCLUDED", "Excluded", False)
SKIPPED = ResultCode("SKIPPED", "Skipped", False)
UNSUPPORTED = ResultCode("UNSUPPORTED", "Unsupported", False)
PASS = ResultCode("PASS", "Passed", False)
FLAKYPASS = ResultCode("FLAKYPASS", "Passed With Retry", False)
FIXED = ResultCode("FIXED", "Passed After Update", False)
XFAIL = ResultCode("XFAIL", "Expectedly Failed", False)
UNRESOLVED = ResultCode("UNRESOLVED", "Unresolved", True)
TIMEOUT = ResultCode("TIMEOUT", "Timed Out", True)
FAIL = ResultCode("FAIL", "Failed", True)
XPASS = ResultCode("XPASS", "Unexpectedly Passed", True)


class MetricValue:
    def __init__(self, value: Any = None) -> None:
        self.value = value

    def format(self) -> str:
        return str(self.value)

    def todata(self) -> Any:
        return self.value


class IntMetricValue(MetricValue):
    pass


class RealMetricValue(MetricValue):
    def format(self) -> str:
        return f"{self.value:.4f}"


class JSONMetricValue(MetricValue):
    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self.format()  # Refuses what JSON cannot hold.

    def format(self) -> str:
        import json

        return json.dumps(self.value, indent=2, sort_keys=True)


def toMetricValue(value: Any) -> MetricValue:
    if isinstance(value, MetricValue):
        return value
    if isinstance(value, int):
        return IntMetricValue(value)
    return RealMetricValue(value) if isinstance(value, float) else JSONMetricValue(value)


class Result:
    def __init__(
        self,
        code: ResultCode,
        output: Any = "",
        elapsed: float | None = None,
        attempts: int = 1,
        max_allowed_attempts: int | None = None,
        test_updater_outputs: Iterable[str | None] = (),
    ) -> None:
        self.code = code
        self.output = output
        self.elapsed = elapsed
        self.start: float | None = None
        self.pid: int | None = None
        self.metrics: dict[str, MetricValue] = {}
        self.microResults: dict[str, Result] = {}
        self.attempts = attempts
        self.max_allowed_attempts = max_allowed_attempts
        self.test_updater_outputs = list(test_updater_outputs)
        #: The line of the test's file that failed.
        self.line: int | None = None
        #: The tests that this one ran as a batch, by their paths in the suite.
        self.parts: list[tuple[Sequence[str], Result]] | None = None

    def addMetric(self, name: str, value: MetricValue) -> None:
        if name in self.metrics:
            raise ValueError(f"result already includes metrics for {name!r}")
        if not isinstance(value, MetricValue):
            raise TypeError(f"unexpected metric value: {value!r}")
        self.metrics[name] = value

    def addMicroResult(self, name: str, microResult: Result) -> None:
        if name in self.microResults:
            raise ValueError(f"Result already includes microResult for {name!r}")
        if not isinstance(microResult, Result):
            raise TypeError(f"unexpected MicroResult value {microResult!r}")
        self.microResults[name] = microResult


class TestSuite:
    def __init__(
        self,
        name: str,
        source_root: str,
        exec_root: str,
        config: TestingConfig,
        lit_config: object = None,
    ) -> None:
        self.name = name
        self.source_root = source_root
        self.exec_root = exec_root
        self.config = config
        self.test_times: dict[str, float] = {}

    def getSourcePath(self, components: Iterable[str]) -> str:
        return os.path.join(self.source_root, *components)

    def getExecPath(self, components: Iterable[str]) -> str:
        return os.path.join(self.exec_root, *components)


class Test:
    def __init__(
        self,
        suite: TestSuite,
        path_in_suite: tuple[str, ...],
        config: TestingConfig,
        file_path: str | None = None,
        gtest_json_file: str | None = None,
    ) -> None:
        self.suite = suite
        self.path_in_suite = path_in_suite
        self.config = config
        self.file_path = file_path
        self.gtest_json_file = gtest_json_file
        self.xfails: list[str] = []
        self.requires: list[str] = []
        self.unsupported: list[str] = []
        self.exclude_xfail = self.xfail_not = False
        self.marked_unsupported = self.unsupported_not = False
        self.allowed_retries: int = getattr(config, "test_retry_attempts", 0)
        self.result: Result | None = None
        self.previous_failure = False
        self.previous_elapsed = 0.0

    def setResult(self, result: Result) -> None:
        self.result = result
        if result.code in (PASS, FAIL) and self.isExpectedToFail():
            result.code = XPASS if result.code is PASS else XFAIL

    def isFailure(self) -> bool:
        return self.result is not None and self.result.code.isFailure

    def getFullName(self) -> str:
        return f"{self.suite.config.name} :: {'/'.join(self.path_in_suite)}"

    def getFilePath(self) -> str:
        return self.file_path or self.getSourcePath()

    def getSourcePath(self) -> str:
        return self.suite.getSourcePath(self.path_in_suite)

    def getExecPath(self) -> str:
        return self.suite.getExecPath(self.path_in_suite)

    def _holds(self, expression: str) -> bool:
        return BooleanExpression.evaluate(expression, self.config.available_features)

    def isExpectedToFail(self) -> bool:
        return not self.xfail_not and any(item == "*" or self._holds(item) for item in self.xfails)

    def isWithinFeatureLimits(self) -> bool:
        limit = set(self.config.limit_to_features)
        if not limit or self.getMissingRequiredFeatures():
            return not limit
        others = set(self.config.available_features) - limit
        return bool(self.getMissingRequiredFeaturesFromList(others))

    def getMissingRequiredFeaturesFromList(self, features: Iterable[str]) -> list[str]:
        return [item for item in self.requires if not BooleanExpression.evaluate(item, features)]

    def getMissingRequiredFeatures(self) -> list[str]:
        return self.getMissingRequiredFeaturesFromList(self.config.available_features)

    def getUnsupportedFeatures(self) -> list[str]:
        return [item for item in self.unsupported if self._holds(item) and not self.unsupported_not]

    def getUsedFeatures(self) -> set[str]:
        from lit._keywords import _parseKeywords

        values = _parseKeywords(self.getSourcePath(), require_script=False)
        lists = [values[keyword] or [] for keyword in ("UNSUPPORTED:", "REQUIRES:", "XFAIL:")]
        return {
            name for items in lists for item in items for name in _runner.call("operands", item)
        }


#: If a config changes the class, its tests are found and run through it.
STOCK_TEST = dict(vars(Test))
