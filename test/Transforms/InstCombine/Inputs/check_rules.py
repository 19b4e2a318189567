"""Checks that a pipeline only refines functions on small integers.

Usage: check_rules.py OPT PIPELINE COUNT SEED

The functions are made from the left sides of the rewrite rules, with random constants and flags,
and are run before and after by an interpreter that knows poison and undefined behaviour.
"""

import random
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from interpreter import BINARY, INTRINSICS, PREDICATES, Undefined, parse, run

COMPILER = Path(__file__).resolve().parents[4] / "compiler"
CASTS = ["zext", "sext", "trunc"]
FLAGS = {
    **{name: ["nuw", "nsw"] for name in ["add", "sub", "mul", "shl", "trunc"]},
    **{name: ["exact"] for name in ["udiv", "sdiv", "lshr", "ashr"]},
    "or": ["disjoint"],
    "zext": ["nneg"],
}
ANY = "add|sub|mul|and|or|xor|shl|lshr|ashr|udiv|sdiv|urem|srem|smin|smax|umin|umax"
# Shapes for the rewrites that are not written as rules.
OTHERS = [
    *(
        f"{join}({left}, {right})"
        for join in ["land", "lor"]
        for left in ["icmp(x, C)", "icmp(and(x, C), C1)", "icmp(add(x, C), C1)", "icmp(x, y)"]
        for right in ["icmp(x, C2)", "icmp(and(x, C2), C3)", "icmp(y, C)", "icmp(x, y)"]
    ),
    *[f"{ANY}({ANY}({ANY}(x, C), y), C1)", f"icmp({ANY}(x, C), C1)", f"icmp({ANY}(x, y), x)"] * 12,
    *[f"zext|sext|trunc({ANY}(zext|sext|trunc(x), C))", f"not({ANY}(not(x), C))"] * 8,
    *[f"select(icmp(x, C), {ANY}(x, C1), C2)", f"sub(y, {ANY}(sub(x, z), C))"] * 8,
]


class Unusable(Exception):
    """The pattern is not about integers, or the widths that were picked do not fit it."""


def split(text: str) -> list[str]:
    parts, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts]


@dataclass
class Maker:
    rng: random.Random
    lines: list[str] = field(default_factory=list)
    arguments: list[int] = field(default_factory=list)
    named: dict[str, tuple[str, int]] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    numbers: list[int] = field(default_factory=lambda: [0, 1])

    def constant(self, bits: int) -> str:
        old, power = self.rng.choice(self.numbers[-3:]), 1 << self.rng.randrange(bits)
        related = [old, -old, ~old, old + 1, old - 1, bits - old]
        special = [power, power - 1, -power, self.rng.randrange(bits), self.rng.getrandbits(bits)]
        self.numbers.append(self.rng.choice(related + special * 2) % (1 << bits))
        return str(self.numbers[-1])

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def leaf(self, name: str, bits: int) -> str:
        fixed = {
            "MIN": 1 << bits - 1,
            "MAX": (1 << bits - 1) - 1,
            "TOP": bits - 1,
            "true": 1,
            "false": 0,
        }
        if name in fixed or re.fullmatch(r"-?\d+", name):
            return str((fixed[name] if name in fixed else int(name)) % (1 << bits))
        if name[0] in "CK":
            return self.constant(bits)
        self.arguments.append(bits)
        value = f"%a{len(self.arguments) - 1}"
        if self.rng.random() < 0.2:
            return self.emit(
                f"{self.rng.choice(['and', 'or', 'lshr'])} i{bits} {value}, {self.constant(bits)}"
            )
        return value

    def value(self, pattern: str, bits: int) -> str:
        match = re.fullmatch(
            r"(?:(\w+) @ )?(?:(\w+):)?(-?[\w|]+)((?:\.[a-z]+)*)(?:\((.*)\))?", pattern
        )
        if not match or match[3] in ("undef", "poison") or ".bool" in match[4] and bits != 1:
            raise Unusable
        name = match[1] or (match[3] if match[5] is None else "_")
        if name != "_" and name in self.named:
            if self.named[name][1] != bits and name[0].islower():
                raise Unusable
            if self.named[name][1] == bits:
                return self.named[name][0]
        if match[5] is None:
            result = self.leaf(match[3], bits)
        else:
            head = self.rng.choice(match[3].split("|"))
            head = self.rng.choice(list(PREDICATES)) if head == "icmp" else head
            head = self.kinds.setdefault(match[2], head) if match[2] else head
            result = self.operation(head, match[4], split(match[5]), bits)
        self.named[name] = (result, bits)
        return result

    def operation(self, head: str, marks: str, operands: list[str], bits: int) -> str:
        shorthands = {"not": "xor({}, -1)", "neg": "sub(0, {})"}
        if head in ("land", "lor"):
            lazy = "select({}, {}, false)" if head == "land" else "select({}, true, {})"
            shorthands[head] = self.rng.choice([lazy, head[1:] + ".bool({}, {})"])
        if head in shorthands:
            return self.value(shorthands[head].format(*operands), bits)
        chosen = [flag for flag in FLAGS.get(head, []) if flag in marks or self.rng.random() < 0.25]
        words, other = " ".join([head, *chosen]), self.rng.choice([1, 4, 4, 8, 8, 16])
        if head in BINARY:
            return self.emit(
                f"{words} i{bits} " + ", ".join(self.value(it, bits) for it in operands)
            )
        if head in PREDICATES and bits == 1:
            return self.emit(
                f"icmp {head} i{other} " + ", ".join(self.value(it, other) for it in operands)
            )
        if head in CASTS and other != bits and (other > bits) == (head == "trunc"):
            return self.emit(f"{words} i{other} {self.value(operands[0], other)} to i{bits}")
        if head == "select":
            typed = zip([1, bits, bits], operands)
            return self.emit(
                "select " + ", ".join(f"i{width} {self.value(it, width)}" for width, it in typed)
            )
        if head not in INTRINSICS or head.endswith("cmp") or head == "bswap" and bits != 16:
            raise Unusable
        count = (
            3 if head.startswith("fsh") else 1 if INTRINSICS[head].__code__.co_argcount == 2 else 2
        )
        args = [f"i{bits} {self.value(it, bits)}" for it in operands[:count]]
        if head in ("abs", "ctlz", "cttz"):
            args[1:] = [f"i1 {self.rng.randrange(2)}"]
        if len(args) < count:
            raise Unusable
        return self.emit(f"call i{bits} @llvm.{head.replace('_', '.')}.i{bits}({', '.join(args)})")


def make(rng: random.Random, pattern: str) -> tuple[str, list[int]] | None:
    """A function without its name, and the widths of its arguments."""
    for _ in range(30):
        maker, bits = Maker(rng), rng.choice([1, 4, 4, 8, 8, 16])
        try:
            result = maker.value(pattern, bits)
        except Unusable:
            continue
        promise = rng.choice(["", " noundef"])
        parameters = ", ".join(
            f"i{width}{promise} %a{index}" for index, width in enumerate(maker.arguments)
        )
        body = "\n".join([*maker.lines, f"ret i{bits} {result}"])
        return f"define i{bits} @NAME({parameters}) {{\n{body}\n}}\n", maker.arguments
    return None


def counterexample(
    rng: random.Random, before: str, after: str, widths: list[int]
) -> list[int | None] | None:
    old, new = parse(before), parse(after)
    near = [
        int(number) + step
        for number in re.findall(r" (-?\d+)", before + after)
        for step in (-1, 0, 1)
    ]
    for _ in range(150):
        inputs: list[int | None] = []
        for bits in widths:
            edges = [
                0,
                1,
                -1,
                1 << bits - 1,
                (1 << bits - 1) - 1,
                *near,
                *(it or 0 for it in inputs),
            ]
            number = rng.choice([rng.choice(edges), rng.getrandbits(bits)]) % (1 << bits)
            inputs.append(None if "noundef" not in before and rng.random() < 0.05 else number)
        try:
            expected = run(old, inputs)
        except Undefined:
            continue
        try:
            actual = run(new, inputs)
        except Undefined:
            return inputs
        if expected is not None and actual != expected:
            return inputs
    return None


def main(opt: str, pipeline: str, count: str, seed: str) -> None:
    rng = random.Random(int(seed))
    sources = sorted(
        [*COMPILER.glob("combine/src/*.rs"), *COMPILER.glob("values/src/simplify/*.rs")]
    )
    rules = re.findall(
        r"^ {8}([a-z][\w:|.]*\(.*?\))(?: if | =>|$)", "".join(map(Path.read_text, sources)), re.M
    )
    made = filter(None, (make(rng, rng.choice(rules + OTHERS)) for _ in range(int(count))))
    functions = [
        (text.replace("NAME", f"f{index}"), widths) for index, (text, widths) in enumerate(made)
    ]
    command = [opt, "-S", "-debug-only=instcombine", f"-passes={pipeline}"]
    done = subprocess.run(
        command, input="".join(it[0] for it in functions), capture_output=True, text=True
    )
    stuck = [functions[int(index)][0] for index in re.findall(r"'f(\d+)'", done.stderr)]
    faults = [done.stderr + "".join(stuck)] if done.returncode or done.stderr else []
    results = re.findall(r"^define.*?^}\n", done.stdout, re.M | re.S)
    for (before, widths), after in zip(functions, results):
        if (inputs := counterexample(rng, before, after, widths)) is not None:
            faults.append(f"wrong for {inputs}:\n{before}{after}")
    print(*faults, f"{len(results)} functions, {len(faults)} faults", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
