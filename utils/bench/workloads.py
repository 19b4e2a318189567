"""Generated inputs for every tool, at any size."""

from __future__ import annotations

import random
import subprocess
from pathlib import Path

TARGET = "--target=aarch64-linux-gnu"
STATEMENTS = [
    "for (int i = 0; i < n; i++) s += a[i] * {k} + b[i];",
    "for (int i = 1; i < n; i++) if (a[i] < a[i - 1] + {k}) {{ b[i] = a[i]; s ^= i; }}",
    "for (int i = 0; i < 4; i++) b[i] += a[i + {k}];",
    "switch (s & 7) {{ case 0: s += {k}; case 1: s *= 3; break; case 2: b[0] = s; break; "
    "case 3: return s; case 5: s = a[s & 3]; default: s--; }}",
    "while (s > {k} && n--) s = s % 2 ? s * 3 + 1 : s / 2;",
    "{{ struct pair p = {{s, n}}; s = helper{callee}(&p, {k}); }}",
    "if (s > {k}) s += f{callee}(b, a, n / 2);",
    "s += (int)(a[0] * 0.{k} + b[1] / 3.0);",
]
PYTHON_CONFIG = """import lit.formats
config.name, config.suffixes = "generated", [".test"]
config.test_format = lit.formats.ShTest()
"""
TOML_CONFIG = 'name = "generated"\nsuffixes = [".test"]\n'
FUNCTION = """define i32 @f(i32 %x) {{
  %a = add i32 %x, {n}
  %b = add i32 %a, {n}
  ret i32 %b
}}
"""
LIGHT_TEST = "RUN: echo value {n} | FileCheck %s\nCHECK: value {n}\n"
OPT_TEST = "; RUN: opt -S -passes=instcombine %s | FileCheck %s\n; CHECK: ret i32\n" + FUNCTION


def c_source(functions: int) -> str:
    """Functions of loops, branches and calls, the same each time."""
    chance = random.Random(1)
    lines = ["struct pair { int x, y; };"]
    for n in range(functions):
        lines.append(f"static int helper{n}(struct pair *p, int k) {{ return p->x * k - p->y; }}")
        lines.append(f"int f{n}(int *a, int *b, int n) {{ int s = n;")
        for statement in chance.choices(STATEMENTS, k=6):
            lines.append(statement.format(k=chance.randrange(2, 99), callee=chance.randint(0, n)))
        lines.append("return s; }")
    return "\n".join([*lines, "int main(void) { return 0; }\n"])


def compile_c(folder: Path, llvm: Path, functions: int) -> None:
    """Leaves a module before and after LLVM's -O2, remarks, a trace, a program and a profile."""

    def run(command: str) -> subprocess.CompletedProcess[str]:
        tool, *words = command.split()
        return subprocess.run(
            [llvm / tool, *words], cwd=folder, check=True, capture_output=True, text=True
        )

    (folder / "code.c").write_text(c_source(functions))
    (folder / "tiny.ll").write_text(FUNCTION.format(n=1))
    front_end = f"clang {TARGET} -w -O2 -Xclang -disable-llvm-passes -S -emit-llvm code.c"
    run(f"{front_end} -o plain.ll")
    run(f"{front_end} -gline-tables-only -o lines.ll")
    run("opt -O2 -S plain.ll -o optimised.ll")
    trace = run("opt -O2 -disable-output lines.ll -pass-remarks-output=yaml -debug-pass-manager")
    (folder / "trace").write_text(trace.stderr)
    run(f"clang {TARGET} -O1 -fuse-ld=lld -Wl,--emit-relocs optimised.ll -o program")
    samples = (f"1 f{n} 0 {n % 97 + 1}\n" for n in range(0, functions, 3))
    (folder / "profile").write_text("no_lbr\n" + "".join(samples))


def write_text(folder: Path, lines: int) -> None:
    """An input, checks that pass and checks that fail, and a file of parts."""
    numbers = range(lines)
    checks = "".join(f"CHECK: add [[R:r[0-9]+]], {{{{.*}}}}, #{n}{{{{$}}}}\n" for n in numbers)
    (folder / "input").write_text("".join(f"  add r{n % 31}, r{n % 7}, #{n}\n" for n in numbers))
    (folder / "checks").write_text(checks)
    (folder / "failing").write_text(checks.replace(f"#{lines // 2}{{", "#wrong{"))
    (folder / "one").write_text("CHECK: one\n")
    (folder / "parts").write_text("".join(f"#--- {n}\ntext\n" for n in numbers[::100]))


def write_suite(folder: Path, config: str, test: str, count: int) -> None:
    folder.mkdir()
    (folder / ("lit.toml" if config == TOML_CONFIG else "lit.cfg.py")).write_text(config)
    for n in range(count):
        (folder / f"t{n}.test").write_text(test.format(n=n + 1))
