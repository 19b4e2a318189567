"""`llvm_config`: LLVM's standard features, environment and tools."""

from __future__ import annotations

import errno
import os
import re
import sys

from lit import util
from lit.llvm import _clang
from lit.llvm.subst import FindTool, ToolSubst

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from lit.LitConfig import LitConfig
    from lit.TestingConfig import TestingConfig

_TARGET_FEATURES = {
    "x86_64.*-apple": "x86_64-apple",
    "x86_64.*-linux": "x86_64-linux",
    "x86_64|amd64": "target-x86_64",
    "i.86": "target-x86",
    "aarch64|arm64": "target-aarch64",
    "arm(?!64)": "target-arm",
    "loongarch64": "target-loongarch64",
    "(ppc64le|powerpc64le).*-linux": "target=powerpc64le-linux",
}
_SANITIZER_FEATURES = {
    "address": "asan",
    "hwaddress": "hwasan",
    "memory": "msan",
    "memorywithorigins": "msan",
    "undefined": "ubsan",
    "thread": "tsan",
}
_LINKERS = ["ld.lld", "lld-link", "ld64.lld", "wasm-ld"]


def user_is_root() -> bool:
    return os.getuid() == 0


def _features(config: TestingConfig) -> Iterator[str]:
    host, target = getattr(config, "host_triple", None), getattr(config, "target_triple", None)
    yield from ["symlinks", f"system-{os.uname().sysname.lower()}"]
    yield from [f"host={host}", f"target={target}"]
    if host and host == target:
        yield "native"
    if not user_is_root():
        yield "non-root-user"
    if sys.platform == "darwin":
        yield "system-linker-mach-o"
    yield from (name for start, name in _TARGET_FEATURES.items() if re.match(start, target or ""))
    sanitizers = (getattr(config, "llvm_use_sanitizer", None) or "").lower().split(";")
    yield from (_SANITIZER_FEATURES[name] for name in sanitizers if name in _SANITIZER_FEATURES)
    yield from (name for name in ("zlib", "zstd") if getattr(config, f"have_{name}", None))


class LLVMConfig:
    def __init__(self, lit_config: LitConfig, config: TestingConfig) -> None:
        self.lit_config = lit_config
        self.config = config
        self.use_lit_shell = util.pythonize_bool(os.environ.get("LIT_USE_INTERNAL_SHELL"))
        config.available_features.update(_features(config))
        if util.pythonize_bool(lit_config.params.get("run_long_tests")):
            config.available_features.add("long_tests")

    def with_environment(self, variable: str, value: Any, append_path: bool = False) -> None:
        """With `append_path`, the paths go first in the variable, despite the name."""
        environment = self.config.environment
        if append_path:
            new: list[Any] = [value] if isinstance(value, (str, os.PathLike)) else list(value)
            old = environment[variable].split(os.pathsep) if environment.get(variable) else []
            value = os.pathsep.join(dict.fromkeys(map(os.path.normpath, new + old)))
        environment[variable] = value

    def with_system_environment(self, variables: Any, append_path: bool = False) -> None:
        for name in [variables] if isinstance(variables, str) else variables:
            if os.environ.get(name):
                self.with_environment(name, os.environ[name], append_path)

    def clear_environment(self, variables: Iterable[str]) -> None:
        for name in variables:
            self.config.environment.pop(name, None)

    def get_process_output(self, command: Sequence[str]) -> tuple[str, str]:
        try:
            return util.executeCommand(command, env=self.config.environment)[:2]
        except OSError:
            self.lit_config.fatal(f"Could not run process {command}")

    def check_process_success(self, command: Sequence[str]) -> bool:
        return util.executeCommand(command, env=self.config.environment)[2] == 0

    def feature_config(self, features: Sequence[tuple[str, Any]]) -> None:
        """Asks llvm-config each flag; a function, or a table of patterns, reads the answer."""
        program = os.path.join(self.config.llvm_tools_dir, "llvm-config")
        answers = self.get_process_output([program, *(flag for flag, _ in features)])[0]
        for answer, (_, reader) in zip(answers.split("\n"), features):
            if callable(reader):
                found = reader(answer)
            else:
                found = [name for pattern, name in reader.items() if re.search(pattern, answer)]
            self.config.available_features.update(found)

    def add_tool_substitutions(self, tools: Iterable[Any], search_dirs: Any = None) -> bool:
        folders = search_dirs or [self.config.llvm_tools_dir]
        path = folders if isinstance(folders, str) else os.pathsep.join(map(str, folders))
        pairs = []
        for given in tools:
            tool = given if isinstance(given, ToolSubst) else ToolSubst(given)
            resolved = tool.resolve(self, path)
            if resolved:
                pairs.append((resolved[0], resolved[1] + resolved[2]))
            elif tool.unresolved == "break":
                return False
        self.config.substitutions.extend(pairs)
        return True

    def add_err_msg_substitutions(self) -> None:
        names = ["ENOENT", "EISDIR", "EINVAL", "EACCES"]
        given = getattr(self.config, "errc_messages", None)
        texts = given.split(";") if given else [os.strerror(getattr(errno, name)) for name in names]
        self.config.substitutions.extend((f"%errc_{n}", f"'{t}'") for n, t in zip(names, texts))

    def use_default_substitutions(self) -> None:
        self.config.substitutions.append(("%python", f'"{sys.executable}"'))
        piped = [
            ToolSubst(rf"\| \b{name}\b", FindTool(name), verbatim=True, unresolved="fatal")
            for name in ("count", "not")
        ]
        self.add_tool_substitutions([ToolSubst("FileCheck", unresolved="fatal"), *piped])
        self.add_err_msg_substitutions()

    def use_llvm_tool(
        self,
        name: str,
        search_env: str | None = None,
        required: bool = False,
        quiet: bool = False,
        search_paths: Iterable[str] | None = None,
        use_installed: bool = False,
    ) -> str | None:
        tool = self.config.environment.get(search_env) if search_env else None
        if not tool:
            folders = [self.config.llvm_tools_dir] if search_paths is None else search_paths
            tool = util.which(name, os.pathsep.join(folders))
        if not tool and use_installed:
            tool = util.which(name, self.config.environment["PATH"])
        if not tool and required:
            advice = f", try setting {search_env} in your environment" if search_env else ""
            self.lit_config.fatal(f"couldn't find '{name}' program{advice}")
        if tool and not quiet:
            self.lit_config.note(f"using {name}: {os.path.normpath(tool)}")
        return os.path.normpath(tool) if tool else None

    def _use_folders(self, variable: str, attributes: str, more: Iterable[str] = ()) -> list[str]:
        """Puts first on a search path the folders that the config's attributes name."""
        names = attributes.format(project=self.config.name.lower()).split()
        folders = [*more, *filter(None, (getattr(self.config, name, None) for name in names))]
        self.with_environment(variable, folders, append_path=True)
        return folders

    def get_clang_builtin_include_dir(self, clang: str) -> str:
        folder = self.get_process_output([clang, "-print-file-name=include"])[0].strip()
        if not folder:
            self.lit_config.fatal(f"Couldn't find the include dir for Clang ('{clang}')")
        return folder

    def get_clang_has_lsan(self, clang: str, triple: str) -> bool:
        return bool(clang) and bool(re.search("-linux|^x86_64.*-apple", triple))

    def clang_has_bounds_safety(self, additional_flags: Sequence[str] | None = None) -> bool:
        check = ["-fbounds-safety", "-fsyntax-only", "-xc", os.devnull]
        return self.check_process_success([self.config.clang, *(additional_flags or ()), *check])

    def make_itanium_abi_triple(self, triple: str) -> str:
        return re.sub(r"-windows-msvc.*", "-windows-gnu", triple)

    def make_msabi_triple(self, triple: str) -> str:
        match = re.match(r"(i.86|x86_64|amd64)-\w+(?=-)", triple)
        return f"{match[0] if match else 'i686-pc'}-windows-msvc"

    def clang_setup(self, additional_tool_dirs: Iterable[str] = ()) -> list[str]:
        self.clear_environment(_clang.DISTURBING_VARIABLES)
        tools = "{project}_tools_dir clang_tools_dir llvm_tools_dir"
        folders = self._use_folders("PATH", tools, additional_tool_dirs)
        libraries = "{project}_libs_dir clang_libs_dir llvm_shlib_dir llvm_libs_dir"
        self._use_folders("LD_LIBRARY_PATH", libraries)
        self.config.substitutions.extend(_clang.settings(self))
        return folders

    def use_clang(
        self,
        additional_tool_dirs: Iterable[str] = (),
        additional_flags: Sequence[str] = (),
        required: bool = True,
        use_installed: bool = False,
    ) -> None:
        folders = self.clang_setup(additional_tool_dirs)
        clang = self.use_llvm_tool("clang", "CLANG", required, False, folders, use_installed)
        vars(self.config)["clang"] = clang
        if clang:
            self.config.available_features.add("clang")
            headers = self.get_clang_builtin_include_dir(clang)
            self.add_tool_substitutions(_clang.drivers(clang, headers, additional_flags))
            self.config.substitutions.append(("%resource_dir", headers))
        self.config.substitutions.extend(_clang.mistakes())

    def use_lld(
        self,
        additional_tool_dirs: Iterable[str] = (),
        required: bool = True,
        use_installed: bool = False,
    ) -> str | None:
        tools = "{project}_tools_dir lld_tools_dir llvm_tools_dir"
        folders = self._use_folders("PATH", tools, additional_tool_dirs)
        self._use_folders(
            "LD_LIBRARY_PATH", "{project}_libs_dir lld_libs_dir llvm_shlib_dir llvm_libs_dir"
        )
        paths = [
            self.use_llvm_tool(n, None, required, False, folders, use_installed) for n in _LINKERS
        ]
        for name, path in zip(_LINKERS, paths):
            if path:
                # Not in a path, nor as the value of an option such as `-fuse-ld=`.
                pattern = rf"(?<![-.^/\\<=])(?<!-flavor\s)\b{re.escape(name)}\b(?![-.])"
                self.config.substitutions.append((pattern, path))
                self.config.available_features.add(name)
        return paths[-1] if all(paths) else None
