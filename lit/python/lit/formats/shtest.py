"""Tests that are made of RUN lines."""

from __future__ import annotations

from lit.formats.base import FileBasedTest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from lit.LitConfig import LitConfig
    from lit.Test import Result, Test


class ShTest(FileBasedTest):
    # For subclasses that do not call `__init__`.
    execute_external = False
    extra_substitutions: Iterable[tuple[str, Any]] = ()
    preamble_commands: Iterable[str] = ()

    def __init__(
        self,
        execute_external: bool = False,
        extra_substitutions: list[tuple[str, Any]] | None = None,
        preamble_commands: list[str] | None = None,
        force_execute_external: bool = False,
    ) -> None:
        self.execute_external = execute_external
        self.extra_substitutions = [] if extra_substitutions is None else extra_substitutions
        self.preamble_commands = [] if preamble_commands is None else preamble_commands

    def execute(self, test: Test, litConfig: LitConfig) -> Result:
        from lit import TestRunner

        return TestRunner.executeShTest(
            test, litConfig, self.execute_external, self.extra_substitutions, self.preamble_commands
        )
