"""Runs the `console` blocks of a guide in one shell, and compares what they print with the guide.

In the guide's output, `…` stands for any text, and on a line of its own for any lines.
"""

import re
import subprocess
import sys
from pathlib import Path

MARK = "<<next command>>"


def steps(guide: str) -> list[tuple[str, str]]:
    """Each command, with its here-document, and the output that follows it."""
    blocks = re.findall(r"^```console\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    step = r"^\$ (.*<<'END'\n(?:.*\n)*?END\n|.*\n)((?:(?!\$ ).*\n)*)"
    return [found for block in blocks for found in re.findall(step, block, re.MULTILINE)]


def pattern(shown: str) -> str:
    lines = [".*".join(map(re.escape, line.split("…"))) + "\n" for line in shown.splitlines()]
    return "".join("(?:.*\n)*?" if line == ".*\n" else line for line in lines)


def main() -> None:
    commands = steps(Path(sys.argv[1]).read_text())
    assert commands, "the guide has no commands"
    script = "exec 2>&1\n" + "".join(f"{command}echo '{MARK}'\n" for command, _ in commands)
    outputs = subprocess.check_output(["bash", "-c", script], text=True).split(MARK + "\n")
    for (command, shown), actual in zip(commands, outputs[:-1], strict=True):
        if not re.fullmatch(pattern(shown), actual):
            sys.exit(f"$ {command}The guide shows:\n{shown}It prints:\n{actual}")


main()
