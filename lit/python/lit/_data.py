"""The API's objects as the plain data that the runner takes."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from lit.Test import Result, ResultCode
    from lit.TestingConfig import TestingConfig


class PathText(str):
    """A replacement that is a path, and is quoted as its place in a command needs."""


def substitutions(pairs: Iterable[tuple[Any, object]]) -> list[dict[str, object]]:
    return [
        {"pattern": getattr(old, "pattern", old), "replacement": str(new), "style": _style(new)}
        for old, new in pairs
    ]


def _style(replacement: Any) -> str:
    if isinstance(replacement, PathText):
        return "Path"
    # `SubstituteCaptures`, and the classes that projects have for the same end, resist escaping.
    text = str(replacement)
    may_resist = "\\" in text and not isinstance(replacement, os.PathLike)
    is_template = may_resist and str(replacement.replace("\\", "\\\\")) == text
    return "Template" if is_template else "Text"


def _names(collection: Iterable[object] | None) -> list[str]:
    return [str(name) for name in collection or () if name is not None]


def execution(config: TestingConfig) -> dict[str, object]:
    """What running a script needs of a config."""
    return {
        "environment": {k: str(v) for k, v in config.environment.items() if v is not None},
        "features": _names(config.available_features),
        "limit_to_features": _names(config.limit_to_features),
        "pipefail": bool(config.pipefail),
        "timeout": max(config.maxIndividualTestTime or 0, 0),
        "per_test_coverage": bool(getattr(config, "per_test_coverage", False)),
    }


def whole(config: TestingConfig, number: int, has_updaters: bool = False) -> dict[str, object]:
    group = config.parallelism_group
    return {
        **execution(config),
        "python": number,
        "name": str(config.name),
        "source_root": config.test_source_root or "",
        "exec_root": config.test_exec_root or "",
        "suffixes": _names(config.suffixes),
        "excludes": _names(config.excludes),
        "standalone": bool(config.standalone_tests),
        "format": _format(config.test_format, has_updaters),
        "unsupported": bool(config.unsupported),
        "substitutions": substitutions(config.substitutions),
        "recursion_limit": config.recursiveExpansionLimit,
        "retries": getattr(config, "test_retry_attempts", None),
        "group": None if group is None or callable(group) else str(group),
        "group_varies": callable(group),
    }


def _format(test_format: Any, has_updaters: bool) -> dict[str, object]:
    """The runner does by itself whatever a format leaves as lit has it."""
    if test_format is None:
        return {"is_missing": True}
    from lit.formats import STOCK

    def is_stock(name: str) -> bool:
        return getattr(getattr(test_format, name, None), "__func__", None) in STOCK

    runner = sys.modules.get("lit.TestRunner")
    is_patched = runner is not None and bool(runner._replaced())
    tests = sys.modules.get("lit.Test")
    if tests and any(vars(tests.Test)[name] is not old for name, old in tests.STOCK_TEST.items()):
        return {"python_finds": True, "python_runs": True}
    finds = not (is_stock("getTestsInDirectory") and is_stock("getTestsForPath"))
    if is_patched or has_updaters or not is_stock("execute"):
        return {"python_finds": finds, "python_runs": True}
    return {
        "python_finds": finds,
        "external": bool(test_format.execute_external),
        "preamble": _names(test_format.preamble_commands),
        "extra_substitutions": substitutions(test_format.extra_substitutions),
    }


def code(value: ResultCode) -> tuple[str, str, bool]:
    return value.name, value.label, bool(value.isFailure)


def _excerpt(output: object, half: int = 2 << 20) -> str:
    """The runner keeps every failure's output until the run ends."""
    text = os.fsdecode(output) if isinstance(output, bytes) else str(output or "")
    if len(text) <= 2 * half:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"


def outcome(result: Result) -> dict[str, object]:
    parts = [{"path": "/".join(p), "outcome": outcome(r)} for p, r in result.parts or ()]
    return {
        "code": code(result.code),
        "output": _excerpt(result.output),
        "elapsed": result.elapsed,
        "start": result.start or 0,
        "attempts": result.attempts,
        "max_attempts": result.max_allowed_attempts or result.attempts,
        "updates": [
            (n, str(text)) for n, text in enumerate(result.test_updater_outputs, 1) if text
        ],
        "line": result.line,
        "metrics": {
            k: {"text": v.format(), "value": v.todata()} for k, v in result.metrics.items()
        },
        "micro": [(name, outcome(micro)) for name, micro in result.microResults.items()],
        "parts": None if result.parts is None else parts,
    }
