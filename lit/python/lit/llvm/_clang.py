"""The substitutions that Clang's tests use."""

from __future__ import annotations

import os

from lit.llvm.subst import ToolSubst

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from lit.llvm.config import LLVMConfig

DISTURBING_VARIABLES = """
    COMPILER_PATH RC_DEBUG_OPTIONS CINDEXTEST_PREAMBLE_FILE LIBRARY_PATH CPATH C_INCLUDE_PATH
    CPLUS_INCLUDE_PATH OBJC_INCLUDE_PATH OBJCPLUS_INCLUDE_PATH MACOSX_DEPLOYMENT_TARGET
    IPHONEOS_DEPLOYMENT_TARGET INCLUDE
""".split()

_STANDARDS = ["98", "11", "14", "17", "20", "2b"]
_STANDARD_RANGES = ["98-14", "98-", "11-14", "11-", "14-", "17-20", "17-", "20-", "23-"]


def settings(llvm: LLVMConfig) -> Iterator[tuple[str, str]]:
    config = llvm.config
    for name, attribute in ("%llvmshlibdir", "llvm_shlib_dir"), ("%pluginext", "llvm_plugin_ext"):
        if getattr(config, attribute, None):
            yield name, getattr(config, attribute)
    target, host = getattr(config, "target_triple", None), getattr(config, "host_triple", None)
    if target:
        yield "%itanium_abi_triple", llvm.make_itanium_abi_triple(target)
        yield "%ms_abi_triple", llvm.make_msabi_triple(target)
    is_known = host and not host.startswith("@")
    flag = f"--target={llvm.make_itanium_abi_triple(str(host))}" if is_known else ""
    yield "%target_itanium_abi_host_triple", flag
    # Each group takes another standard of each range, from the newest down.
    group = int(os.environ.get("LIT_CLANG_STD_GROUP", "0"))
    for name in _STANDARD_RANGES:
        first, last = name.replace("23", "2b").split("-")
        choices = _STANDARDS[_STANDARDS.index(first) : _STANDARDS.index(last or "2b") + 1]
        yield f"%std_cxx{name}", f"-std=c++{choices[-1 - group % len(choices)]}"


def drivers(clang: str, headers: str, flags: Sequence[str]) -> list[ToolSubst]:
    commands = {
        "%clang": clang,
        "%clang_analyze_cc1": "%clang_cc1 -analyze -setup-static-analyzer",
        "%clang_cc1": f"{clang} -cc1 -internal-isystem {headers} -nostdsysteminc",
        **{f"%clang_{mode}": f"{clang} --driver-mode={mode}" for mode in ("cpp", "cl", "dxc")},
        "%clangxx": f"{clang} --driver-mode=g++",
    }
    return [ToolSubst(name, command, extra_args=flags) for name, command in commands.items()]


def mistakes() -> Iterator[tuple[str, str]]:
    """A test that would run whichever Clang is installed fails with advice."""
    for written, meant in [
        ("clang", "%clang"),
        ("clang++", "%clangxx"),
        ("clang-cc", "%clang_cc1"),
        ("clang-cl", "%clang_cl"),
        ("clang -cc1 -analyze", "%clang_analyze_cc1"),
        ("clang -cc1", "%clang_cc1"),
    ]:
        pattern = written.replace("+", r"\+")
        yield f" {pattern} ", f"\"*** Do not use '{written}' in tests, use '{meant}'. ***\""
    for mode in "cc1", "cpp", "cl":
        yield f" %clang-{mode} ", f"\"*** invalid substitution, use '%clang_{mode}'. ***\""
