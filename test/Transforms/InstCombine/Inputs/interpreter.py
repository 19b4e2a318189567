"""Runs a function of one block on integers.

A value is a number that is not negative, or None for poison.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass


class Undefined(Exception):
    pass


def signed(bits: int, value: int) -> int:
    return value - (value >> bits - 1 << bits)


def quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def clamp(bits: int, value: int) -> int:
    return max(-1 << bits - 1, min(value, (1 << bits - 1) - 1))


BINARY: dict[str, Callable[[int, int], int]] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul},
    **{"and": operator.and_, "or": operator.or_, "xor": operator.xor},
    **{"shl": operator.lshift, "lshr": operator.rshift, "ashr": operator.rshift},
    **{"udiv": quotient, "sdiv": quotient},
    **dict.fromkeys(["urem", "srem"], lambda a, b: a - b * quotient(a, b)),
}
PREDICATES: dict[str, Callable[[int, int], bool]] = {
    name: getattr(operator, name[-2:]) for name in "eq ne ult ule ugt uge slt sle sgt sge".split()
}
# The operands of those that start with `s`, and of `abs`, are signed.
INTRINSICS: dict[str, Callable[..., int | None]] = {
    **dict.fromkeys(["smin", "umin"], lambda _, a, b: min(a, b)),
    **dict.fromkeys(["smax", "umax"], lambda _, a, b: max(a, b)),
    **dict.fromkeys(["scmp", "ucmp"], lambda _, a, b: (a > b) - (a < b)),
    "abs": lambda bits, a, promise: None if promise and a == -1 << bits - 1 else abs(a),
    "ctpop": lambda _, a: a.bit_count(),
    "ctlz": lambda bits, a, promise: None if promise and a == 0 else bits - a.bit_length(),
    "cttz": lambda bits, a, promise: (a & -a).bit_length() - 1 if a else None if promise else bits,
    "bswap": lambda bits, a: int.from_bytes(a.to_bytes(bits // 8, "little"), "big"),
    "bitreverse": lambda bits, a: int(f"{a:0{bits}b}"[::-1], 2),
    "fshl": lambda bits, a, b, by: (a << bits | b) << by % bits >> bits,
    "fshr": lambda bits, a, b, by: (a << bits | b) >> by % bits,
    "uadd_sat": lambda bits, a, b: min(a + b, (1 << bits) - 1),
    "usub_sat": lambda _, a, b: max(a - b, 0),
    "sadd_sat": lambda bits, a, b: clamp(bits, a + b),
    "ssub_sat": lambda bits, a, b: clamp(bits, a - b),
}


@dataclass
class Instruction:
    result: str
    name: str
    words: list[str]
    # Those of the operands, and then that of a cast's result.
    widths: list[int]
    operands: list[str]
    bits: int
    limits: list[int]


def parse(function: str) -> list[Instruction]:
    instructions = []
    for line in function.splitlines()[1:-1]:
        result, _, text = line.strip().rpartition(" = ")
        limits = [
            int(end) for pair in re.findall(r"range\(i\d+ (-?\d+), (-?\d+)\)", text) for end in pair
        ]
        text = re.sub(r"range\(.*?\)", "", text)
        words, widths = (
            re.findall(r"[a-z]+", text),
            [int(it) for it in re.findall(r"[ (]i(\d+)", text)],
        )
        call = re.search(r"@llvm\.(.*?)\.i\d", text)
        name = (
            call[1].replace(".", "_")
            if call
            else next((it for it in words if it in PREDICATES), words[0])
        )
        bits = widths.pop(0) if call else 1 if name in PREDICATES else widths[-1]
        operands = re.findall(r" (%[\w.]+|-?\d+|true|false|poison|undef)", text)
        instructions.append(Instruction(result, name, words, widths, operands, bits, limits))
    return instructions


def binary(inst: Instruction, a: int | None, b: int | None) -> int | None:
    name, bits = inst.name, inst.bits
    if name[1:] in ("div", "rem") and (
        not b or name[0] == "s" and a in (None, 1 << bits - 1) and b == (1 << bits) - 1
    ):
        raise Undefined
    if a is None or b is None or name in ("shl", "lshr", "ashr") and b >= bits:
        return None
    as_unsigned = BINARY[name](a, b)
    as_signed = BINARY[name](
        signed(bits, a), b if name in ("shl", "lshr", "ashr") else signed(bits, b)
    )
    result = as_signed if name in ("sdiv", "srem", "ashr") else as_unsigned
    broken = {
        "nuw": as_unsigned >> bits != 0,
        "nsw": as_signed != clamp(bits, as_signed),
        "disjoint": a & b != 0,
        "exact": "exact" in inst.words
        and (result << b if "sh" in name else result * b) % (1 << bits) != a,
    }
    return None if any(broken.get(word) for word in inst.words) else result


def evaluate(inst: Instruction, operands: list[int | None]) -> int | None:
    name, first = inst.name, inst.widths[0]
    if name in BINARY:
        return binary(inst, *operands)
    if name == "select":
        return None if operands[0] is None else operands[2 - operands[0]]
    if name == "freeze":
        return operands[0] or 0
    values = [operand for operand in operands if operand is not None]
    if len(values) < len(operands):
        return None
    if "samesign" in inst.words and (values[0] ^ values[1]) >> first - 1:
        return None
    if name[0] == "s" or name == "abs":
        values = [signed(first, value) for value in values]
    if name in PREDICATES:
        return int(PREDICATES[name](*values))
    if name in INTRINSICS:
        return INTRINSICS[name](first, *values)
    whole = signed(first, values[0])
    broken = {
        "nneg": whole < 0,
        "nuw": values[0] >> inst.bits != 0,
        "nsw": whole != clamp(inst.bits, whole),
    }
    return None if any(broken.get(word) for word in inst.words) else values[0]


def run(function: list[Instruction], inputs: list[int | None]) -> int | None:
    values = {
        "true": 1,
        "false": 0,
        "poison": None,
        "undef": 0,
        **{f"%a{n}": it for n, it in enumerate(inputs)},
    }
    for inst in function:
        widths = inst.widths + inst.widths[-1:] * 2
        operands = [
            values[it] if it in values else int(it) % (1 << bits)
            for it, bits in zip(inst.operands, widths)
        ]
        result, size = evaluate(inst, operands), 1 << inst.bits
        if result is not None and inst.limits:
            first, end = inst.limits
            result = result if (result - first) % size < (end - first) % size else None
        values[inst.result] = None if result is None else result % size
    return values[""]
