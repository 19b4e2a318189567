"""Prints a program of random operations on random types, which prints a hash of each result.

Usage: operations.py SEED FUNCTIONS

No operation gives poison, so two compilers must agree on the output.
"""

import random
import sys

WIDTHS = [1, 3, 8, 8, 13, 16, 16, 24, 32, 32, 32, 33, 48, 64, 64, 64, 65, 96, 128, 128, 200, 256]
LANES = [8, 8, 16, 16, 32, 32, 32, 64, 64, 1, 24, 128]
LENGTHS = [1, 2, 2, 3, 4, 4, 4, 7, 8, 8, 16, 16, 24]
FLOATS = {"half": 16, "float": 32, "double": 64, "fp128": 128}
PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split()
FLOAT_PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()
BINARY = "smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat".split()
ROUNDINGS = "fabs floor ceil trunc rint round".split()
INPUT_BYTES, ROUNDS = 4096, 24


def name(length, lane):
    lane = f"i{lane}" if isinstance(lane, int) else lane
    return f"<{length} x {lane}>" if length else lane


class Function:
    """A value is its text, the length of its vector or 0, and a width or a floating-point type."""

    def __init__(self, number, helpers):
        self.number, self.helpers, self.lines, self.block = number, helpers, [], "entry"
        self.length = random.choice(LENGTHS) if random.random() < 0.45 else 0
        self.values = []

    def emit(self, text):
        self.lines.append(f"  %v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def width(self):
        return random.choice(LANES if self.length else WIDTHS)

    def constant(self, bits, number=None):
        def one():
            low, size = random.randrange(bits), random.randrange(1, bits + 1)
            run = (2**size - 1) << low
            choices = [0, 1, -1, 2**low, run, ~run, 2**size - 1, random.randrange(40), 4096]
            value = (
                random.choice([*choices, random.getrandbits(bits)]) if number is None else number
            )
            return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)

        if not self.length:
            return str(one())
        if random.random() < 0.7:
            return f"splat (i{bits} {one()})"
        return "<" + ", ".join(f"i{bits} {one()}" for _ in range(self.length)) + ">"

    def ty(self, lane):
        return name(self.length, lane)

    def call(self, result, callee, *arguments):
        return self.emit(f"call {result} @{callee}({', '.join(arguments)})")

    def resize(self, value, old, new):
        if old == new:
            return value
        cast = "trunc" if new < old else random.choice(["zext", "sext"])
        return self.emit(f"{cast} {self.ty(old)} {value} to {self.ty(new)}")

    def get(self, bits):
        known = [value for value in self.values[-5:] if value[1] == bits or random.random() < 0.4]
        if known and random.random() < 0.75:
            return self.resize(*random.choice(known), bits)
        loaded = -(-bits // 8) * 8
        address = self.emit(f"getelementptr i8, ptr %in, i64 {8 * random.randrange(60)}")
        return self.resize(
            self.emit(f"load {self.ty(loaded)}, ptr {address}, align 1"), loaded, bits
        )

    def operand(self, bits):
        return self.constant(bits) if random.random() < 0.4 else self.get(bits)

    def binary(self, opcode, bits, left, right):
        return self.emit(f"{opcode} {self.ty(bits)} {left}, {right}")

    def test(self):
        bits = self.width()
        one = self.binary(
            f"icmp {random.choice(PREDICATES)}", bits, self.get(bits), self.operand(bits)
        )
        if random.random() < 0.3:
            return self.binary(random.choice(["and", "or", "xor"]), 1, one, self.test())
        return one

    def select(self, lane, test, one, other):
        return self.emit(
            f"select {self.ty(1)} {test}, {self.ty(lane)} {one}, {self.ty(lane)} {other}"
        )

    def arithmetic(self, bits):
        opcode = random.choice("add sub mul and and or xor".split())
        return self.binary(opcode, bits, self.get(bits), self.operand(bits))

    def shift(self, bits):
        amount = self.constant(bits, random.randrange(bits))
        if random.random() < 0.3 and bits > 2:
            amount = self.binary(
                "and", bits, self.get(bits), self.constant(bits, 2 ** (bits.bit_length() - 1) - 1)
            )
        return self.binary(random.choice(["shl", "lshr", "ashr"]), bits, self.get(bits), amount)

    def divide(self, bits):
        if bits < 8:
            return self.arithmetic(bits)
        size = random.randrange(2, bits)
        divisor = self.constant(
            bits, random.choice([2 ** (size - 1), random.getrandbits(size) or 7])
        )
        if random.random() < 0.4:
            even = self.binary("and", bits, self.get(bits), self.constant(bits, -5))
            divisor = self.binary("or", bits, even, self.constant(bits, 2))
        return self.binary(
            random.choice("udiv sdiv urem srem".split()), bits, self.get(bits), divisor
        )

    def intrinsic(self, bits):
        ty = self.ty(bits)
        one, two, three = (f"{ty} {make(bits)}" for make in (self.get, self.operand, self.operand))
        kind = random.choice(
            [
                *BINARY,
                "abs",
                "ctlz",
                "cttz",
                "ctpop",
                "bitreverse",
                "bswap",
                "fshl",
                "fshr",
                "overflow",
                "overflow",
            ]
        )
        if kind == "overflow" and bits > 1:
            pair = f"{{ {ty}, {self.ty(1)} }}"
            both = self.call(
                pair,
                f"llvm.{random.choice('su')}{random.choice(['add', 'sub', 'mul'])}.with.overflow",
                one,
                two,
            )
            value, overflows = (self.emit(f"extractvalue {pair} {both}, {at}") for at in (0, 1))
            return self.select(bits, overflows, self.operand(bits), value)
        if kind == "overflow" or kind == "bswap" and bits % 16:
            kind = "ctpop"
        rest = [two] if kind in BINARY else ["i1 false"] if kind in ("abs", "ctlz", "cttz") else []
        return self.call(
            ty,
            f"llvm.{kind}",
            one,
            *([random.choice([one, two]), three] if kind.startswith("fsh") else rest),
        )

    def choose(self, bits):
        return self.select(bits, self.test(), self.operand(bits), self.operand(bits))

    def truth(self, bits):
        return self.resize(self.test(), 1, bits)

    def real(self, kind):
        bits = random.choice([8, 32, 64] if self.length else [8, 13, 32, 64, 128])
        if random.random() < 0.4:
            return self.emit(
                f"bitcast {self.ty(FLOATS[kind])} {self.get(FLOATS[kind])} to {self.ty(kind)}"
            )
        return self.emit(
            f"{random.choice('su')}itofp {self.ty(bits)} {self.get(bits)} to {self.ty(kind)}"
        )

    def floating(self, bits):
        kind = random.choice([*FLOATS, "float", "double"])
        ty, one, other = self.ty(kind), self.real(kind), self.real(kind)
        value = self.binary(random.choice("fadd fsub fmul fdiv".split()), kind, one, other)
        if random.random() < 0.3:
            value = self.call(ty, f"llvm.{random.choice(ROUNDINGS)}", f"{ty} {value}")
        if random.random() < 0.2:
            value = self.emit(f"fneg {ty} {value}")
        test = self.binary(f"fcmp {random.choice(FLOAT_PREDICATES)}", kind, one, other)
        if random.random() < 0.2:
            test = self.call(
                self.ty(1), "llvm.is.fpclass", f"{ty} {one}", f"i32 {random.randrange(1024)}"
            )
        value, target = self.select(kind, test, value, other), random.choice(list(FLOATS))
        if target != kind:
            cast = "fpext" if FLOATS[target] > FLOATS[kind] else "fptrunc"
            value = self.emit(f"{cast} {ty} {value} to {self.ty(target)}")
        if random.random() < 0.4 and 1 < bits <= 128:
            return self.call(
                self.ty(bits), f"llvm.fpto{random.choice('su')}i.sat", f"{self.ty(target)} {value}"
            )
        # The bits of a NaN are not defined.
        value = self.select(
            target, self.binary("fcmp uno", target, value, value), "zeroinitializer", value
        )
        return self.resize(
            self.emit(f"bitcast {self.ty(target)} {value} to {self.ty(FLOATS[target])}"),
            FLOATS[target],
            bits,
        )

    def lanes(self, bits):
        if not self.length:
            return self.merge(bits)
        ty, count, vector = self.ty(bits), self.length, self.get(bits)
        start, kind = random.randrange(count), random.randrange(5)
        if kind == 0:
            reduction = random.choice("add mul and or xor smax smin umax umin".split())
            lane = self.call(
                f"i{bits}", f"llvm.vector.reduce.{reduction}", f"{ty} {self.get(bits)}"
            )
            return self.emit(f"insertelement {ty} {vector}, i{bits} {lane}, i32 {start}")
        if kind == 1:
            index = self.emit(f"urem i32 {self.emit('load i32, ptr %in')}, {count}")
            lane = self.emit(
                f"extractelement {ty} {self.get(bits)}, i32 {random.choice([start, index])}"
            )
            return self.emit(
                f"insertelement {ty} {vector}, i{bits} {lane}, i32 {random.choice([0, index])}"
            )
        if kind == 2:
            whole = self.emit(f"bitcast {ty} {vector} to i{bits * count}")
            return self.emit(
                f"bitcast i{bits * count} {self.emit(f'mul i{bits * count} {whole}, -1')} to {ty}"
            )
        rules = [
            lambda at: start,
            lambda at: at + start,
            lambda at: at ^ 1,
            lambda at: 2 * at + start % 2,
            lambda at: at // 2 + at % 2 * count,
            lambda at: count if at == start else at,
            lambda at: random.randrange(2 * count),
        ]
        rule = random.choice(rules)
        mask = ", ".join(f"i32 {rule(at) % (2 * count)}" for at in range(count))
        return self.emit(
            f"shufflevector {ty} {vector}, {ty} {self.get(bits)}, <{count} x i32> <{mask}>"
        )

    def merge(self, bits):
        """Two paths, by a branch or a switch, that meet in a phi."""
        one, other, label, before = (
            self.operand(bits),
            self.get(bits),
            f"b{len(self.lines)}",
            self.block,
        )
        end = f"br i1 {self.test()}, label %{label}, label %{label}.end"
        if random.random() < 0.4:
            size, first = random.choice([8, 13, 32, 64]), random.choice([0, -3, 60, 120])
            cases = {
                (first + random.randrange(random.choice([9, 50]))) % 2**size
                for _ in range(random.randrange(1, 24))
            }
            targets = " ".join(f"i{size} {case}, label %{label}" for case in sorted(cases))
            end = f"switch i{size} {self.get(size)}, label %{label}.end [ {targets} ]"
        self.lines += [f"  {end}", f"{label}:", f"  br label %{label}.end", f"{label}.end:"]
        self.block = f"{label}.end"
        return self.emit(f"phi {self.ty(bits)} [ {one}, %{before} ], [ {other}, %{label} ]")

    def passed(self, bits):
        ty, count = self.ty(bits), random.choice([1, 2, 11])
        callee, parameters = (
            f"pass{len(self.helpers)}",
            ", ".join(f"{ty} %a{at}" for at in range(count)),
        )
        body = f"  ret {ty} %a{random.randrange(count)}"
        self.helpers.append(f"define internal {ty} @{callee}({parameters}) {{\n{body}\n}}")
        return self.call(ty, callee, *[f"{ty} {self.operand(bits)}" for _ in range(count)])

    def text(self):
        steps = [self.arithmetic] * 5 + [self.shift] * 3 + [self.lanes] * 2
        steps += [
            self.divide,
            self.intrinsic,
            self.intrinsic,
            self.choose,
            self.truth,
            self.floating,
            self.passed,
        ]
        bits = self.width()
        for _ in range(random.choice([1, 2, 3, 5, 8, 40])):
            bits = bits if random.random() < 0.7 else self.width()
            self.values.append((random.choice(steps)(bits), bits))
        for at, (value, bits) in enumerate(
            [self.values[-1], *random.sample(self.values, len(self.values) // 3)]
        ):
            stored = -(-bits // 8) * 8
            address, value = (
                self.emit(f"getelementptr i8, ptr %out, i64 {at * 384}"),
                self.resize(value, bits, stored),
            )
            self.lines.append(f"  store {self.ty(stored)} {value}, ptr {address}, align 1")
        body = "\n".join(self.lines)
        head = f"define internal void @f{self.number}(ptr %in, ptr %out)"
        return f"{head} {{\nentry:\n{body}\n  ret void\n}}"


def input_bytes():
    data = b""
    while len(data) < INPUT_BYTES:
        size = random.choice([4, 8, 8, 16])
        edges = [0, 1, -1, -3, 2 ** (8 * size - 1), 2 ** (8 * size - 1) - 1, random.randrange(130)]
        number = random.choice(edges) if random.random() < 0.6 else random.getrandbits(8 * size)
        data += (number % 2 ** (8 * size)).to_bytes(size, "little")
    return "".join(f"\\{byte:02x}" for byte in data[:INPUT_BYTES])


DRIVER = f"""
@format = private constant [11 x i8] c"f%d %016lx\\00"
@out = internal global [768 x i64] zeroinitializer
@line = internal global [40 x i8] zeroinitializer
declare i32 @sprintf(ptr, ptr, ...)
declare i32 @puts(ptr)

define internal void @run(i32 %number, ptr %function) {{
entry:
  br label %round
round:
  %offset = phi i64 [ 0, %entry ], [ %next, %done ]
  %before = phi i64 [ 0, %entry ], [ %hash, %done ]
  %in = getelementptr i8, ptr @in, i64 %offset
  call void %function(ptr %in, ptr @out)
  br label %word
word:
  %index = phi i64 [ 0, %round ], [ %following, %word ]
  %old = phi i64 [ %before, %round ], [ %hash, %word ]
  %address = getelementptr i64, ptr @out, i64 %index
  %value = load i64, ptr %address
  store i64 0, ptr %address
  %turned = call i64 @llvm.fshl(i64 %old, i64 %old, i64 7)
  %mixed = xor i64 %turned, %value
  %hash = mul i64 %mixed, 1099511628211
  %following = add i64 %index, 1
  %more = icmp ult i64 %following, 768
  br i1 %more, label %word, label %done
done:
  %next = add i64 %offset, 120
  %again = icmp ult i64 %next, {120 * ROUNDS}
  br i1 %again, label %round, label %exit
exit:
  call i32 (ptr, ptr, ...) @sprintf(ptr @line, ptr @format, i32 %number, i64 %hash)
  call i32 @puts(ptr @line)
  ret void
}}
"""


def main(seed, count):
    random.seed(seed)
    helpers = []
    print(f'@in = internal global [{INPUT_BYTES} x i8] c"{input_bytes()}"', DRIVER)
    print(*[Function(number, helpers).text() for number in range(count)], *helpers, sep="\n\n")
    calls = "".join(f"  call void @run(i32 {number}, ptr @f{number})\n" for number in range(count))
    print(f"define i32 @main() {{\n{calls}  ret i32 0\n}}")


main(*map(int, sys.argv[1:]))
