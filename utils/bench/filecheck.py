"""Times litkit's FileCheck beside LLVM's, and again on ten times the checks and input.

python3 utils/bench/filecheck.py LITKIT LLVM_FILECHECK [PART_OF_A_NAME]
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import measure, ratio


def each(template: str) -> Callable[[int], str]:
    """The template once for each number up to a size, with `<n>` and the one before as `<m>`."""
    parts = (
        template.replace("{", "{{").replace("}", "}}").replace("<n>", "{0}").replace("<m>", "{1}")
    )
    return lambda size: "".join(parts.format(n, n - 1) for n in range(1, size + 1))


def once(template: str) -> Callable[[int], str]:
    return lambda size: template.replace("<n>", str(size))


def after(first: str, rest: Callable[[int], str]) -> Callable[[int], str]:
    return lambda size: first + rest(size)


LOADS = after("start r0\n", each("\tldr r<n>, [r<m>, #16]  // 8-byte reload\n"))


@dataclass(frozen=True)
class Shape:
    name: str
    size: int
    checks: Callable[[int], str]
    text: Callable[[int], str] = LOADS
    flags: str = ""


SHAPES = [
    Shape("CHECK", 50_000, each("CHECK: ldr r<n>,\n")),
    Shape("CHECK, ignoring case", 50_000, each("CHECK: LDR R<n>,\n"), flags="-ignore-case"),
    Shape(
        "CHECK, full lines", 20_000, each("CHECK: ldr r<n>, {{.*}}\n"), flags="-match-full-lines"
    ),
    Shape(
        "-NEXT with captures",
        20_000,
        after("CHECK: start [[R0:.*]]\n", each("CHECK-NEXT: ldr [[R<n>:r[0-9]+]], [[[R<m>]],\n")),
    ),
    Shape(
        "-NEXT with numbers",
        20_000,
        after("CHECK: r[[#R:]]\n", each("CHECK-NEXT: ldr r[[#R:R+1]],\n")),
    ),
    Shape(
        "-NEXT with alternatives",
        20_000,
        after("CHECK: start\n", each("CHECK-NEXT: {{ldr|ldur}} [[R:r[0-9]+(\\.d)?]], [r<m>\n")),
    ),
    Shape(
        "-SAME on one line",
        20_000,
        after("CHECK: list\n", each("CHECK-SAME: {{[a-z]+}}<n>,\n")),
        after("list", each(" item<n>,")),
    ),
    Shape("-EMPTY", 20_000, each("CHECK: b<n>\nCHECK-EMPTY:\n"), each("b<n>\n\n")),
    Shape("-COUNT", 50_000, once("CHECK-COUNT-<n>: ldr {{r[0-9]+}}\n")),
    Shape(
        "-LABEL with scopes",
        10_000,
        each("CHECK-LABEL: ldr r<n>,\nCHECK: [[V<n>:#.*]] reload\n"),
        flags="-enable-var-scope",
    ),
    Shape("-NOT, many over one range", 5_000, each("CHECK-NOT: ldr r<n>, [sp\n")),
    Shape(
        "-NOT, implicit", 20_000, each("CHECK: ldr r<n>,\n"), flags="-implicit-check-not=st{{r|p}}"
    ),
    Shape("-DAG, literal", 5_000, each("CHECK-DAG: ldr r<n>,\n")),
    Shape(
        "-DAG, chained variables",
        500,
        after(
            "CHECK-DAG: start [[R0:.*]]\n",
            each("CHECK-DAG: ldr [[R<n>:.*]], [[[R<m>]], #16] // 8-byte reload\n"),
        ),
    ),
    Shape("-DAG, all equal", 1_000, each("CHECK-DAG: ldr {{r[0-9]+}}\n")),
    Shape("runs of .*", 20_000, once("CHECK-NOT: {{.*}}r{{.*}}r{{.*}}e{{.*}}[[#]]{{$}}\n")),
    Shape(
        "runs of .* on one line",
        5_000,
        once("CHECK: [[A:.*]],[[B:.*]],[[C:.*]]item1,\n"),
        after(",,", each(" item<n>,")),
    ),
    Shape("no literal", 50_000, once("CHECK-NOT: {{[a-z]+[0-9]+[a-z]}}\n")),
    Shape(
        "no literal, alternatives", 50_000, once("CHECK-NOT: {{[a-z]+ (sp|fp)|(lsl|ror)[0-9]}}\n")
    ),
    Shape("a capture used on its line", 20_000, once("CHECK-NOT: [[R:r[0-9]+]], {{.*}}[[R]],\n")),
    Shape("an unusual back-reference", 2_000, once("CHECK-NOT: [[R:(r|[0-9])+]], {{.*}}[[R]],\n")),
    Shape(
        "a failure in each block",
        200,
        each("CHECK-LABEL: f<n>:\nCHECK: stp x29, x30, [sp, #-16]! // 16-byte spill\n"),
        each("f<n>:\n" + "\tldr x1, [sp, #16] // 8-byte reload\n" * 30),
    ),
    Shape(
        "a dump of every line",
        20_000,
        each("CHECK: ldr [[R:r<n>]],\n"),
        flags="-v -dump-input=always",
    ),
]


def main(litkit: str, reference: str, wanted: str = "") -> None:
    print("| Shape | Size | LLVM | litkit | Times faster | litkit at 10 times the size |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        checks, text = Path(folder, "checks"), Path(folder, "input")

        def arguments(shape: Shape, size: int) -> list[str]:
            checks.write_text(shape.checks(size))
            text.write_text(shape.text(size))
            return [str(checks), f"-input-file={text}", *shape.flags.split()]

        for shape in (shape for shape in SHAPES if wanted in shape.name):
            usual = arguments(shape, shape.size)
            theirs, ours = measure([reference, *usual]), measure([litkit, "FileCheck", *usual])
            large = measure([litkit, "FileCheck", *arguments(shape, 10 * shape.size)])
            cells = [shape.name, f"{shape.size:,}", theirs, ours, ratio(theirs, ours), large]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
