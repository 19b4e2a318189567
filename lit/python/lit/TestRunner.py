"""The stages of a shell test, for formats that put them together in their own way.

Each stage is a call to the runner. If a config replaces one of these functions, its shell tests
go through this module, and so through the replacement.
"""

from __future__ import annotations

import os
import sys

from lit import Test, _data, _runner
from lit._keywords import (
    CommandDirective,
    ExpandableScriptDirective,
    IntegratedTestKeywordParser,
    ParserKind,
    SubstDirective,
    _parseKeywords,
    buildPdbgCommand,
    to_command,
    to_step,
    to_text,
)
from lit.BooleanExpression import BooleanExpression

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from lit.LitConfig import LitConfig

__all__ = [
    "BooleanExpression",
    "CommandDirective",
    "ExpandableScriptDirective",
    "IntegratedTestKeywordParser",
    "ParserKind",
    "SubstDirective",
]

kIsWindows = False
kDevNull = "/dev/null"
kPdbgRegex = r"(?s)%dbg\(([^)]*)\)(.*)"


class ScriptFatal(Exception):
    """A script cannot be run as it is written."""


def parseIntegratedTestScriptCommands(
    source_path: str, keywords: Iterable[str]
) -> Iterator[tuple[int, str, str]]:
    return map(tuple, _runner.call("scan", source_path, list(keywords)))


def parseIntegratedTestScript(
    test: Test.Test, additional_parsers: Any = (), require_script: bool = True
) -> Any:
    """The test's script, or else the result that it has without being run."""
    try:
        values = _parseKeywords(test.getSourcePath(), additional_parsers, require_script)
    except ValueError as error:
        return Test.Result(Test.UNRESOLVED, str(error))
    test.xfails += values["XFAIL:"] or []
    test.requires += values["REQUIRES:"] or []
    test.unsupported += values["UNSUPPORTED:"] or []
    if values["ALLOW_RETRIES:"]:
        test.allowed_retries = values["ALLOW_RETRIES:"][0]
    conditions = {name: getattr(test, name) for name in ("xfails", "requires", "unsupported")}
    marks = {
        name: getattr(test, name) for name in ("xfail_not", "exclude_xfail", "unsupported_not")
    }
    marks.update(xfail=False, unsupported=test.marked_unsupported)
    refusal = _runner.call("refusal", conditions, marks, _data.execution(test.config))
    return _result(refusal) if refusal else values["RUN:"]


def _result(outcome: dict[str, Any]) -> Test.Result:
    result = Test.Result(Test.ResultCode(*outcome["code"]), outcome["output"])
    result.line = outcome["line"]
    return result


def getTempPaths(test: Test.Test) -> tuple[str, str]:
    folder, name = os.path.split(test.getExecPath())
    return os.path.join(folder, "Output"), os.path.join(folder, "Output", name)


def _paths(test: Test.Test, tmpDir: str, tmpBase: str) -> dict[str, str]:
    return {"source": test.getSourcePath(), "temp_dir": tmpDir, "temp_base": tmpBase}


def getDefaultSubstitutions(
    test: Test.Test, tmpDir: str, tmpBase: str, normalize_slashes: bool = False
) -> list[tuple[str, Any]]:
    builtins = _runner.call("builtins", _paths(test, tmpDir, tmpBase))
    return [*test.config.substitutions, *[(name, _data.PathText(path)) for name, path in builtins]]


def applySubstitutions(
    script: Iterable[Any],
    substitutions: Iterable[tuple[str, Any]],
    conditions: Any = (),
    recursion_limit: int | None = None,
) -> list[str]:
    steps, pairs = [to_step(directive) for directive in script], _data.substitutions(substitutions)
    features = [str(name) for name in conditions]
    return [to_text(c) for c in _runner.call("substitute", steps, pairs, features, recursion_limit)]


class _Output(str):
    """A script's output, and the line of the last command that it started."""

    line: int | None = None


def _script(
    test: Test.Test, tmpBase: str, commands: Iterable[str], cwd: str, external: bool, is_raw: bool
) -> dict[str, Any]:
    return {
        "commands": [to_command(command) for command in commands],
        "config": _data.execution(test.config),
        "name": test.getFullName(),
        "paths": _paths(test, os.path.dirname(tmpBase), tmpBase),
        "cwd": os.path.abspath(cwd),
        "external": bool(external),
        "is_raw": is_raw,
    }


class _Ended(tuple):  # type: ignore[type-arg]
    """Formats for lit 22 and later unpack five values from a script's end, earlier ones four."""

    def __iter__(self) -> Iterator[Any]:
        import dis

        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter(
            self[:4] if (dis.opname[operation], count) == ("UNPACK_SEQUENCE", 4) else self[:]
        )


def _run(script: dict[str, Any]) -> _Ended:
    finished, seconds = _runner.call("run", script)
    if finished["is_unresolved"]:
        raise ScriptFatal(finished["out"] + finished["err"])
    out = _Output(finished["out"])
    out.line = finished["line"]
    timeout = f"Reached timeout of {seconds:g} seconds" if finished["timed_out"] else None
    return _Ended((out, finished["err"], finished["status"], timeout, None))


def executeScriptInternal(
    test: Test.Test,
    litConfig: LitConfig,
    tmpBase: str,
    commands: Iterable[str],
    cwd: str,
    debug: bool = True,
) -> Any:
    """Standard output and error, the exit code, a message if the time ran out, and None."""
    return _run(_script(test, tmpBase, commands, cwd, False, not debug))


def executeScript(
    test: Test.Test, litConfig: LitConfig, tmpBase: str, commands: Iterable[str], cwd: str
) -> Any:
    return _run(_script(test, tmpBase, commands, cwd, True, False))


def _attempt(
    test: Test.Test, litConfig: LitConfig, external: bool, script: Sequence[str], tmpBase: str
) -> Test.Result:
    execute = executeScript if external else executeScriptInternal
    finished: dict[str, Any]
    try:
        ended = execute(test, litConfig, tmpBase, list(script), os.path.dirname(test.getExecPath()))
        if isinstance(ended, Test.Result):
            return ended
        out, err, status, timeout = ended[:4]
        finished = {"out": out, "err": err, "status": status, "timed_out": timeout is not None}
        finished["line"] = getattr(out, "line", None)
    except ScriptFatal as error:
        finished = {"out": str(error), "status": 1, "is_unresolved": True}
    config = _data.execution(test.config)
    return _result(_runner.call("judge", finished, config, test.getSourcePath()))


def _runShTest(
    test: Test.Test, litConfig: LitConfig, useExternalSh: bool, script: Sequence[str], tmpBase: str
) -> Test.Result:
    is_set = test.allowed_retries or hasattr(test.config, "test_retry_attempts")
    allowed = 1 + max(test.allowed_retries if is_set else litConfig.maxRetriesPerTest or 0, 0)
    cwd = os.path.dirname(test.getExecPath())
    _runner.call("claim", _script(test, tmpBase, script, cwd, useExternalSh, False), allowed)
    updates: list[str | None] = []
    for attempt in range(1, allowed + 1):
        result = _attempt(test, litConfig, useExternalSh, script, tmpBase)
        result.attempts, result.max_allowed_attempts = attempt, allowed
        if result.code is Test.FAIL and litConfig.update_tests and not test.isExpectedToFail():
            updates.append(_call_updaters(litConfig.test_updaters, result, test, script))
        if result.code is not Test.FAIL:
            break
    result.test_updater_outputs = updates
    if result.code is Test.PASS and result.attempts > 1:
        result.code = Test.FIXED if any(updates) else Test.FLAKYPASS
    return result


def _call_updaters(
    updaters: Iterable[Any], result: Test.Result, test: Test.Test, script: Sequence[str]
) -> str | None:
    """The answer of the first updater that has one."""
    try:
        return next(filter(None, (update(result, test, list(script)) for update in updaters)), None)
    except Exception:
        import traceback

        result.code = Test.UNRESOLVED
        result.output += f"Exception occurred in test updater:\n{traceback.format_exc()}"
        return None


def executeShTest(
    test: Test.Test,
    litConfig: LitConfig,
    useExternalSh: bool,
    extra_substitutions: Iterable[tuple[str, Any]] = (),
    preamble_commands: Iterable[str] = (),
) -> Test.Result:
    if test.config.unsupported:
        return Test.Result(Test.UNSUPPORTED, "Test is unsupported")
    preamble = [buildPdbgCommand("preamble command line", line) for line in preamble_commands]
    parsed = parseIntegratedTestScript(test, require_script=not preamble)
    if isinstance(parsed, Test.Result):
        return parsed
    if litConfig.noExecute:
        return Test.Result(Test.PASS)
    tmpDir, tmpBase = getTempPaths(test)
    substitutions = [*extra_substitutions, *getDefaultSubstitutions(test, tmpDir, tmpBase)]
    conditions = dict.fromkeys(test.config.available_features, True)
    limit = test.config.recursiveExpansionLimit
    script = applySubstitutions(preamble + parsed, substitutions, conditions, recursion_limit=limit)
    return _runShTest(test, litConfig, useExternalSh, script, tmpBase)


def _replaced() -> list[str]:
    """The functions that a config has set here."""
    now = globals().items()
    return [name for name, value in now if callable(value) and _ORIGINAL.get(name) is not value]


def _refuse_unknown_replacements(lit_config: LitConfig) -> None:
    for name in _replaced():
        if name not in _REPLACEABLE:
            lit_config.fatal(_cannot(name))


def _cannot(name: str) -> str:
    return (
        f"lit.TestRunner.{name} cannot be used or replaced: litkit's shell is not written in "
        f"Python. These can be: {', '.join(_REPLACEABLE)}"
    )


def __getattr__(name: str) -> object:
    raise AttributeError(_cannot(name))


_REPLACEABLE = [
    "executeShTest",
    "parseIntegratedTestScript",
    "getTempPaths",
    "getDefaultSubstitutions",
    "applySubstitutions",
    "executeScriptInternal",
    "executeScript",
    "buildPdbgCommand",
    "_parseKeywords",
    "_runShTest",
]
_ORIGINAL = dict(globals())
