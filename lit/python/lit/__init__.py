"""The API that lit configs use, in front of litkit's runner.

Every run pays for what these modules import, so they import late and little.
"""

from __future__ import annotations

import sys

__versioninfo__ = (23, 1, 8)
__version__ = "23.1.8"

_MODULES = (
    "BooleanExpression LitConfig Test TestRunner TestingConfig formats llvm main util".split()
)


def __getattr__(name: str) -> object:
    """Configs use `lit.util` and the like without importing them."""
    if name not in _MODULES:
        raise AttributeError(f"litkit's package 'lit' has no '{name}'")
    __import__(f"lit.{name}")
    return sys.modules[f"lit.{name}"]
