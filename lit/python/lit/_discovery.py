"""Reads the configs that the runner finds, and tells of the search under --debug."""

from __future__ import annotations

import os

from lit.LitConfig import LitConfig
from lit.TestingConfig import TestingConfig


def load_suite(path: str, lit_config: LitConfig) -> TestingConfig:
    path = lit_config.params.get("config_map", {}).get(os.path.realpath(path), path)
    lit_config.dbg(f"loading suite config {path!r}")
    config = TestingConfig.fromdefaults(lit_config)
    config.load_from_path(path, lit_config)
    config.finish(lit_config)
    return config


def load_local(path: str, parent: TestingConfig, lit_config: LitConfig) -> TestingConfig:
    lit_config.dbg(f"loading local config {path!r}")
    config = parent.copy_for_subfolder(lit_config)
    config.load_from_path(path, lit_config)
    return config


def tell(step: str, lit_config: LitConfig) -> None:
    """A step that the runner took, in the form of those above."""
    lit_config.dbg(step)
