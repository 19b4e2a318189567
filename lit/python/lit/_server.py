"""Answers the runner: reads configs, and lets their formats find and run tests."""

from __future__ import annotations

import _signal
import os
import sys

from lit import _data, _runner
from lit.LitConfig import LitConfig
from lit.TestingConfig import ConfigError, TestingConfig, user_traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lit.Test import Test, TestSuite


def main() -> None:
    # The runner reports an interrupt, and ends this process.
    _signal.signal(_signal.SIGINT, lambda *_: None)
    descriptor = int(sys.argv[2])
    sys.argv = sys.argv[3:]
    Server({}).serve(descriptor)


class Server:
    lit_config: LitConfig

    def __init__(self, builtin_params: dict[str, Any]) -> None:
        self.builtin_params = builtin_params
        self.configs: list[TestingConfig] = []
        self.suites: dict[int, TestSuite] = {}
        self.tests: list[Test] = []

    def serve(self, descriptor: int) -> None:
        channel = _runner.channel = _runner.Channel(descriptor)
        try:
            while True:
                name, arguments = channel.receive()
                try:
                    channel.send("return", getattr(self, name)(*arguments))
                except ConfigError as error:
                    channel.send("raise", str(error))
                except Exception:
                    is_test = name == "execute"
                    start = "Exception during script execution:\n" if is_test else "fatal: "
                    channel.send("raise", start + user_traceback() + "\n")
        except (EOFError, ConnectionError):
            pass

    def start(self, options: dict[str, Any], valgrind: list[str], inherited: list[str]) -> None:
        options["params"] = {**self.builtin_params, **options["params"]}
        self.lit_config = LitConfig(os.path.basename(sys.argv[0]), isWindows=False, **options)
        self.lit_config.valgrindArgs = valgrind
        TestingConfig.inherited_variables = inherited

    def load(self, path: str, parent: int | None) -> object:
        lit_config = self.lit_config
        if parent is None:
            folder = os.path.dirname(path)
            path = lit_config.params.get("config_map", {}).get(os.path.realpath(path), path)
            lit_config.dbg(f"loading suite config {path!r}")
            config = TestingConfig.fromdefaults(lit_config)
            config.load_from_path(path, lit_config)
            config.finish(lit_config)
            roots = {
                "source_root": os.path.abspath(config.test_source_root or folder),
                "exec_root": os.path.abspath(config.test_exec_root or folder),
            }
        else:
            lit_config.dbg(f"loading local config {path!r}")
            config = self.configs[parent].copy_for_subfolder(lit_config)
            config.load_from_path(path, lit_config)
            roots = {}
        description = {**_data.whole(config, len(self.configs)), **roots}
        self.configs.append(config)
        return description

    def finish(self, scratch_variables: list[tuple[str, str]]) -> object:
        lit_config = self.lit_config
        os.environ.update(scratch_variables)
        for config in self.configs:
            config.environment.update(scratch_variables)
            config.maxIndividualTestTime = lit_config.timeout_for(config)
            llvm = sys.modules.get("lit.llvm")
            if llvm and llvm.llvm_config and getattr(config.test_format, "execute_external", False):
                config.available_features.add("shell")  # As lit had it while such configs ran.
        if "lit.TestRunner" in sys.modules:
            sys.modules["lit.TestRunner"]._refuse_unknown_replacements(lit_config)
        tests = sys.modules.get("lit.Test")
        limit = lit_config.params.get("output_limit")
        has_updaters = bool(lit_config.update_tests and lit_config.test_updaters)
        return {
            "configs": [_data.whole(c, n, has_updaters) for n, c in enumerate(self.configs)],
            "settings": {
                "output_limit": None if limit is None else int(limit),
                "per_test_coverage": lit_config.per_test_coverage,
                "groups": lit_config.parallelism_groups,
            },
            "codes": [_data.code(code) for code in tests.ResultCode.all_codes()] if tests else [],
        }

    def diagnostics(self) -> tuple[int, int]:
        counts = self.lit_config.numErrors, self.lit_config.numWarnings
        self.lit_config.numErrors = self.lit_config.numWarnings = 0
        return counts

    def _test(self, description: list[Any]) -> Test:
        from lit.Test import Test, TestSuite

        number, (root, source_root, exec_root), config, path = description
        if number is not None:
            return self.tests[int(number)]
        if root not in self.suites:
            root_config = self.configs[root]
            self.suites[root] = TestSuite(root_config.name, source_root, exec_root, root_config)
        return Test(self.suites[root], tuple(path.split("/")) if path else (), self.configs[config])

    def find(self, description: list[Any], is_folder: bool) -> object:
        from lit.formats import TestFormat

        place = self._test(description)
        test_format = place.config.test_format
        default = TestFormat().getTestsForPath
        method = "getTestsInDirectory" if is_folder else "getTestsForPath"
        find = getattr(test_format, method, None if is_folder else default)
        if find is None:
            raise ConfigError(f"fatal: the format {type(test_format).__name__} has no {method}")
        first = len(self.tests)
        self.tests += find(place.suite, place.path_in_suite, self.lit_config, place.config)
        return [
            (number, "/".join(test.path_in_suite), test.getFullName(), test.getFilePath())
            for number, test in enumerate(self.tests[first:], first)
        ]

    def group(self, description: list[Any]) -> object:
        test = self._test(description)
        group = test.config.parallelism_group
        name = group(test) if callable(group) else group
        return None if name is None else str(name)

    def fork(self) -> int:
        """Starts a worker. Its socket comes with one byte, once we say that we are ready."""
        import socket

        channel = _runner.channel
        assert channel
        channel.send("return", None)
        with socket.socket(fileno=os.dup(channel.descriptor)) as peer:
            ancillary = peer.recvmsg(1, socket.CMSG_SPACE(4))[1]
        worker_socket = int.from_bytes(ancillary[0][2][:4], sys.byteorder)
        pid = os.fork()
        if pid:
            os.setpgid(pid, pid)
            os.close(worker_socket)
            return pid
        try:
            os.close(channel.descriptor)
            self.serve(worker_socket)
        finally:
            os._exit(0)

    def execute(self, description: list[Any], marks: dict[str, bool]) -> object:
        from lit.Test import Result

        test = self._test(description)
        test.xfails += ["*"] * marks["xfail"]
        test.marked_unsupported = marks["unsupported"]
        for name in "xfail_not", "exclude_xfail", "unsupported_not":
            setattr(test, name, marks[name] or getattr(test, name))
        result = test.config.test_format.execute(test, self.lit_config)
        if isinstance(result, tuple):
            result = Result(*result)
        if not isinstance(result, Result):
            raise TypeError(f"a format's execute must return a lit.Test.Result, not {result!r}")
        test.result = None
        test.setResult(result)
        missing = test.getMissingRequiredFeatures() if result.code.name == "UNSUPPORTED" else []
        return {**_data.outcome(result), "missing": ", ".join(missing) or None}
