"""Substitutions that turn a tool's name into its path."""

from __future__ import annotations

import os
import re

from lit import util

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from lit.llvm.config import LLVMConfig


class FindTool:
    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, config: LLVMConfig, dirs: str) -> str | None:
        """`-D NAME=COMMAND` overrides the search."""
        command = config.lit_config.params.get(self.name) or util.which(self.name, dirs)
        is_checking = os.environ.get("LLVM_ENABLE_MACHINE_VERIFIER") == "1"
        if command and self.name == "llc" and is_checking:
            return f"{command} -verify-machineinstrs"
        return command


def _none_of(kind: str, characters: str | None) -> str:
    return f"(?{kind}({'|'.join(map(re.escape, characters))}))" if characters else ""


class ToolSubst:
    """`key`, as a word with none of `pre` before it and none of `post` after, becomes `command`."""

    def __init__(
        self,
        key: str,
        command: Any = None,
        pre: str | None = ".-^/\\<",
        post: str | None = "-.",
        verbatim: bool = False,
        unresolved: str = "warn",
        extra_args: Sequence[str] | None = None,
        launcher: str | None = None,
    ) -> None:
        self.key = key
        self.command = FindTool(key) if command is None else command
        self.unresolved = unresolved
        self.extra_args = extra_args
        self.launcher = launcher
        self.was_resolved = False
        # What the key has around its word, such as `%`, stays outside the word boundaries.
        word = re.search(r"\w(.*\w)?", key)
        if verbatim or word is None:
            self.regex = key
        else:
            bounded = key[: word.start()] + util.make_word_regex(word[0])
            self.regex = _none_of("<!", pre) + bounded + _none_of("!", post)

    def resolve(self, config: LLVMConfig, search_dirs: str) -> tuple[str, str, str] | None:
        """The pattern, the pipe that it starts with if any, and the command."""
        words = re.findall(r"\\b(\S+)\\b", self.regex)
        name = words[0] if words else self.key
        is_found = isinstance(self.command, FindTool)
        command = self.command.resolve(config, search_dirs) if is_found else str(self.command)
        if command:
            self.was_resolved = True
            command = " ".join(filter(None, [self.launcher, command, *(self.extra_args or ())]))
        elif self.unresolved == "warn":
            config.lit_config.note(f"Did not find {name} in {search_dirs}")
            command = os.path.join(config.config.llvm_tools_dir, name)
        elif self.unresolved == "fatal":
            config.lit_config.fatal(f"Did not find {name} in {search_dirs}")
        elif self.unresolved in ("ignore", "break"):
            return None
        else:
            raise ValueError(f"Unexpected value for ToolSubst.unresolved: {self.unresolved!r}")
        return self.regex, "| " * self.regex.startswith(r"\| "), command
