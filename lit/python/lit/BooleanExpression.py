"""The expressions of `REQUIRES:`, `UNSUPPORTED:` and `XFAIL:`."""

from __future__ import annotations

from lit import _runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class BooleanExpression:
    @staticmethod
    def evaluate(string: str, variables: Iterable[str], triple: str = "") -> bool:
        return bool(_runner.call("evaluate", string, [str(name) for name in variables]))
