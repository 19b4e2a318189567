"""Makes a test of each line of a file. ` ## ` parts its RUN lines."""

import pathlib
import sys

for number, line in enumerate(pathlib.Path(sys.argv[1]).read_text().splitlines()):
    commands = "".join(f"RUN: {command}\n" for command in line.split(" ## "))
    pathlib.Path(f"{number:02}.t").write_text(commands)
