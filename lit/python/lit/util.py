"""Helpers for configs and formats."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from lit.LitConfig import LitConfig
    from lit.TestingConfig import TestingConfig


def is_string(value: object) -> bool:
    return isinstance(value, str)


def to_string(value: str | bytes) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value


to_unicode = to_string


def to_bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode()


def pythonize_bool(value: object) -> bool:
    if value is None or isinstance(value, (int, float)):
        return bool(value)
    if isinstance(value, str) and value.lower() in ("1", "true", "on", "yes"):
        return True
    if isinstance(value, str) and value.lower() in ("", "0", "false", "off", "no"):
        return False
    raise ValueError(f'"{value}" is not a valid boolean')


def make_word_regex(word: str) -> str:
    return rf"\b{word}\b"


def memoize(f: Callable[..., Any]) -> Callable[..., Any]:
    import functools

    return functools.lru_cache(maxsize=None)(f)


def usable_core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def abs_path_preserve_drive(path: str) -> str:
    return os.path.realpath(path)


def norm_path(path: str) -> str:
    return os.path.realpath(path)


def mkdir_p(path: str) -> None:
    if path:
        os.makedirs(path, exist_ok=True)


def mkdir(path: str) -> None:
    if not os.path.isdir(path):
        os.mkdir(path)


def listdir_files(
    dirname: str,
    suffixes: Iterable[str] | None = None,
    exclude_filenames: Iterable[str] | None = None,
    prefixes: Iterable[str] | None = None,
) -> Iterator[str]:
    ends = ("",) if suffixes is None else tuple(suffixes)
    starts = ("",) if prefixes is None else tuple(prefixes)
    for name in sorted(set(os.listdir(dirname)).difference(exclude_filenames or ())):
        is_wanted = name.endswith(ends) and name.startswith(starts) and not name.startswith(".")
        if is_wanted and not os.path.isdir(os.path.join(dirname, name)):
            yield name


def which(command: str, paths: str | None = None) -> str | None:
    if paths is None:
        paths = os.environ.get("PATH", "")
    for folder in (paths or os.defpath).split(os.pathsep):
        path = os.path.join(folder, command)
        if os.path.exists(path) and not os.path.isdir(path):
            return os.path.abspath(path)
    return None


def checkToolsPath(dir: str, tools: Iterable[str]) -> bool:
    return all(os.path.exists(os.path.join(dir, tool)) for tool in tools)


def whichTools(tools: Sequence[str], paths: str) -> str | None:
    return next((path for path in paths.split(os.pathsep) if checkToolsPath(path, tools)), None)


class ExecuteCommandTimeoutException(Exception):
    def __init__(self, msg: str, out: str, err: str, exitCode: int) -> None:
        super().__init__(msg)
        self.msg, self.out, self.err, self.exitCode = msg, out, err, exitCode


def executeCommand(
    command: Any,
    cwd: str | None = None,
    env: dict[str, str] | None = None,
    input: str | bytes | None = None,
    timeout: float = 0,
    redirect_stderr: bool = False,
) -> tuple[str, str, int]:
    """A command's standard output, standard error and exit code."""
    from subprocess import PIPE, STDOUT, Popen, TimeoutExpired

    errors = STDOUT if redirect_stderr else PIPE
    streams: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": errors}
    process = Popen(command, cwd=cwd, env=env, start_new_session=bool(timeout), **streams)
    try:
        out, err = process.communicate(to_bytes(input or b""), timeout or None)
    except TimeoutExpired as expired:
        os.killpg(process.pid, 9)
        out, err = to_string(expired.stdout or b""), to_string(expired.stderr or b"")
        message = f"Reached timeout of {timeout} seconds"
        raise ExecuteCommandTimeoutException(message, out, err, process.wait()) from None
    return to_string(out), to_string(err or b""), process.returncode


_outputs: dict[str, Any] = {}


def runCommandCached(lit_config: LitConfig, cmd: Any, allow_failure: bool, **kwargs: Any) -> Any:
    import subprocess

    key = repr((cmd, kwargs))
    if key not in _outputs:
        try:
            _outputs[key] = subprocess.check_output(cmd, **{"stderr": subprocess.PIPE, **kwargs})
        except (OSError, subprocess.CalledProcessError) as error:
            if not allow_failure:
                lit_config.fatal(f"Failed to run {cmd}: {error}")
            return None
    return _outputs[key]


def killProcessAndChildrenIsSupported() -> tuple[bool, str]:
    return True, ""


def killProcessAndChildren(pid: int) -> None:
    from lit import _runner

    _runner.call("kill", pid)


def isAIXTriple(target_triple: str) -> bool:
    return "aix" in target_triple


def isMacOSTriple(target_triple: str) -> bool:
    return "darwin" in target_triple or "macos" in target_triple


def _ask_xcrun(config: TestingConfig, lit_config: LitConfig, question: str) -> str | None:
    if not isMacOSTriple(config.target_triple):
        return None
    answer = runCommandCached(lit_config, ["xcrun", question, "--sdk", "macosx"], True)
    return to_string(answer).strip() if answer else None


def usePlatformSdkOnDarwin(config: TestingConfig, lit_config: LitConfig) -> None:
    path = _ask_xcrun(config, lit_config, "--show-sdk-path")
    if path:
        lit_config.note(f"using SDKROOT: {path!r}")
        config.environment["SDKROOT"] = path


def findPlatformSdkVersionOnMacOS(config: TestingConfig, lit_config: LitConfig) -> str | None:
    return _ask_xcrun(config, lit_config, "--show-sdk-version")
