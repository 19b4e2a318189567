"""`config`: the settings of a suite, or of one of its folders."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, ClassVar

    from lit.LitConfig import LitConfig


class ConfigError(BaseException):
    """A config has raised. No `except Exception` in the config that loaded it may hide that."""


def user_traceback() -> str:
    """The current exception, without the frames of this package."""
    import traceback

    text = traceback.TracebackException(*sys.exc_info())
    package = os.path.dirname(__file__) + os.sep
    text.stack[:] = [frame for frame in text.stack if not frame.filename.startswith(package)]
    return "".join(text.format())


class SubstituteCaptures:
    """A replacement that refers to its pattern's groups, as `\\1`."""

    def __init__(self, substitution: str) -> None:
        self.substitution = substitution

    def replace(self, pattern: str, replacement: str) -> str:
        return self.substitution

    def __str__(self) -> str:
        return self.substitution

    def __len__(self) -> int:
        return len(self.substitution)

    def __getitem__(self, index: int | slice) -> str:
        return self.substitution[index]


class TestingConfig:
    inherited_variables: ClassVar[list[str]] = []

    def __init__(
        self,
        parent: TestingConfig | None,
        name: str,
        suffixes: Iterable[str],
        test_format: Any,
        environment: dict[str, str],
        substitutions: Iterable[tuple[str, Any]],
        unsupported: bool,
        test_exec_root: str | None,
        test_source_root: str | None,
        excludes: Iterable[str],
        available_features: Iterable[str],
        pipefail: bool,
        limit_to_features: Iterable[str] = (),
        is_early: bool = False,
        parallelism_group: Any = None,
        standalone_tests: bool = False,
        maxIndividualTestTime: int = 0,
    ) -> None:
        self.parent = parent
        self.name = name
        self.suffixes = set(suffixes)
        self.test_format = test_format
        self.environment = dict(environment)
        self.substitutions = list(substitutions)
        self.unsupported = unsupported
        self.test_exec_root = test_exec_root
        self.test_source_root = test_source_root
        self.excludes = set(excludes)
        self.available_features = set(available_features)
        self.pipefail = pipefail
        self.limit_to_features = set(limit_to_features)
        self.is_early = is_early
        self.parallelism_group = parallelism_group
        self.standalone_tests = standalone_tests
        self.maxIndividualTestTime = maxIndividualTestTime
        self._recursiveExpansionLimit: int | None = None

    if TYPE_CHECKING:
        # A config may have any attribute.
        def __getattr__(self, name: str) -> Any: ...

    @staticmethod
    def fromdefaults(litConfig: LitConfig) -> TestingConfig:
        environment = {
            "PATH": os.pathsep.join([*litConfig.path, os.environ.get("PATH", "")]),
            "LLVM_DISABLE_CRASH_REPORT": "1",
        }
        for name in TestingConfig.inherited_variables:
            if os.environ.get(name):
                environment[name] = os.environ[name]
        features = ["valgrind", *["vg_leak"] * litConfig.valgrindLeakCheck] * litConfig.useValgrind
        return TestingConfig(
            None, "<unnamed>", (), None, environment, (), False, None, None, (), features, True
        )

    def load_from_path(self, path: str, litConfig: LitConfig) -> None:
        path = os.fspath(path)
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError as error:
            raise ConfigError(f"fatal: unable to load config file: {path!r}: {error}") from None
        names = {"config": self, "lit_config": litConfig, "__file__": path, "__name__": __name__}
        names.update(os=os, sys=sys, SubstituteCaptures=SubstituteCaptures)
        names.update(TestingConfig=TestingConfig)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), names)
        except Exception:
            message = f"fatal: unable to parse config file {path!r}, traceback: {user_traceback()}"
            raise ConfigError(message) from None
        litConfig.dbg(f"... loaded config {path!r}")

    def finish(self, litConfig: LitConfig) -> None:
        """Gives the attributes the types that later configs count on."""
        self.name = str(self.name)
        self.suffixes = set(self.suffixes)
        self.environment = dict(self.environment)
        self.substitutions = list(self.substitutions)
        self.excludes = set(self.excludes)
        if self.test_exec_root is not None:
            self.test_exec_root = str(self.test_exec_root)
        if self.test_source_root is not None:
            self.test_source_root = str(self.test_source_root)
        litConfig.note_forced_timeout(f"The test suite {self.name!r}", self.maxIndividualTestTime)

    def copy_for_subfolder(self, litConfig: LitConfig) -> TestingConfig:
        """A deep copy, but for what cannot be copied, such as a module or an open file."""
        import copy

        result = copy.copy(self)
        memo: dict[int, Any] = {id(self): result, id(litConfig): litConfig}
        for name, value in vars(self).items():
            known = len(memo)
            try:
                vars(result)[name] = copy.deepcopy(value, memo)
            except Exception:
                for unfinished in list(memo)[known:]:
                    del memo[unfinished]
                if isinstance(value, (list, set, dict)):
                    vars(result)[name] = copy.copy(value)
        return result

    @property
    def recursiveExpansionLimit(self) -> int | None:
        return self._recursiveExpansionLimit

    @recursiveExpansionLimit.setter
    def recursiveExpansionLimit(self, value: int | None) -> None:
        if value is not None and not isinstance(value, int):
            problem = "either None or an integer"
        elif value is not None and value < 0:
            problem = "a non-negative integer"
        else:
            self._recursiveExpansionLimit = value
            return
        raise ValueError(f"recursiveExpansionLimit must be {problem} (got <{value}>)")

    @property
    def root(self) -> TestingConfig:
        return self if self.parent is None else self.parent.root
