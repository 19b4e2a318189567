#!/usr/bin/env python3
"""Starts litkit's lit, for build systems that run theirs as a Python script."""

import os
import sys

lit = os.path.join(os.path.dirname(os.path.realpath(__file__)), "lit")
python = os.environ.get("LIT_PYTHON") or sys.executable
name = os.path.basename(sys.argv[0])
os.execv(lit, [lit, "--python", python, f"--called-as={name}", *sys.argv[1:]])
