"""How tests are found and run."""

from __future__ import annotations

from lit.formats.base import ExecutableTest, FileBasedTest, TestFormat
from lit.formats.shtest import ShTest

__all__ = ["ExecutableTest", "FileBasedTest", "GoogleTest", "ShTest", "TestFormat"]

#: The methods whose work the runner does without Python, unless a format overrides them.
STOCK = (FileBasedTest.getTestsInDirectory, FileBasedTest.getTestsForPath, ShTest.execute)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lit.formats.googletest import GoogleTest


def __getattr__(name: str) -> object:
    if name not in ("GoogleTest", "googletest"):
        raise AttributeError(f"litkit's package 'lit.formats' has no '{name}'")
    import lit.formats.googletest as module

    return module if name == "googletest" else module.GoogleTest
