"""Prints a C program of random, well-defined loops over arrays: loops.py SEED COUNT"""

import random
import sys

chance = random.Random(sys.argv[1])
pick = chance.choice
ELEMENTS = ["unsigned char", "signed char", "short", "unsigned short", "int", "unsigned", "long"]
COUNTERS = ["int", "int", "int", "unsigned", "long", "unsigned long", "short", "unsigned char"]


def element(counters):
    i = pick(counters)
    index = pick([i, i, i, f"{i} + 1", f"{i} - 1", f"2 * {i}", f"{i} + k", f"n - {i}", "k"])
    index = pick([index, index, index, f"3 * {i} + {pick('012')}", f"{i} * k + {pick(counters)}"])
    # An unsigned index may have wrapped below zero.
    return f"{pick('abc')}[{index if '-' not in index else f'(int)({index})'}]"


def value(counters, depth):
    if depth == 0 or chance.random() < 0.2:
        leaves = [*[element(counters)] * 5, pick(counters), "k", chance.randrange(200)]
        return f"(unsigned){pick(leaves)}"
    x, y = value(counters, depth - 1), value(counters, depth - 1)
    return pick(
        [
            *(f"({x} {operator} {y})" for operator in "+++-*&|^"),
            f"({x} >> {chance.randrange(12)})",
            f"(unsigned)((int){x} >> {chance.randrange(12)})",
            f"({x} < {y} ? {x} : {y})",
            f"(flag ? {x} : {y})",
            f"({x} / ({y} | 1) + {x} % ({y} | 1))",
        ]
    )


def statement(counters):
    store = f"{element(counters)} = {value(counters, 2)};"
    if len(counters) == 1 and chance.random() < 0.1:
        return loop([*counters, "j"])
    return pick(
        [
            *[store] * 5,
            f"s {pick('++^')}= {value(counters, 2)};",
            f"s += {value(counters, 1)};",
            f"if ({pick(['flag', 'k > 2', value(counters, 1) + ' & 1'])}) {store}",
            f"if ({pick(['!flag', element(counters) + ' == 7'])}) break;",
        ]
    )


def loop(counters):
    i, step = counters[-1], pick("11112")
    first, last = pick(["0", "0", "1", "k"]), pick(["n", "n", "n", "4", "37"])
    header = pick(
        [
            *[f"{i} = {first}; {i} < {last}; {i} += {step}"] * 4,
            f"{i} = {first}; {i} <= {last}; {i} += {step}",
            f"{i} = 0; {i} != {last}; {i}++",
            f"{i} = {last}; {i} > {first}; {i}--",
        ]
    )
    body = " ".join(statement(counters) for _ in range(pick([1, 1, 1, 2, 3])))
    return f"for ({header}) {{ {body} }}"


print("int printf(const char *, ...);\nstatic unsigned long memory[3][1024];")
calls = []
for number in range(int(sys.argv[2])):
    ty, counter = pick(ELEMENTS), pick(COUNTERS)
    print(f"__attribute__((noinline)) unsigned f{number}({ty} *a, {ty} *b, {pick(ELEMENTS)} *c,")
    print(f"    {pick(['int', counter])} n, int k, int flag) {{")
    print(f"  unsigned s = 0; {counter} i, j; {loop(['i'])} return s + i;\n}}")
    other = f"round & 4 ? ({ty} *)at(0) + round % 7 - 3 : at(1)"
    calls.append(
        f"  for (int round = 0; round < 24; round++)\n"
        f"    mix(f{number}(at(0), {other}, at(2), round * round % 71, round % 5, round % 3));\n"
        f'  printf("f{number} %lx\\n", digest());'
    )
print("""static unsigned long sum = 1;
static void *at(int row) { return memory[row] + 256; }
static void mix(unsigned long more) { sum = (sum ^ more ^ sum >> 29) * 0x9e3779b97f4a7c15; }
__attribute__((noinline)) static unsigned long digest(void) {
  for (int row = 0; row < 3; row++)
    for (int i = 0; i < 1024; i++) mix(memory[row][i] + 1), memory[row][i] = sum;
  return sum;
}
int main(void) {
  digest();""")
print("\n".join(calls), "\n}")
