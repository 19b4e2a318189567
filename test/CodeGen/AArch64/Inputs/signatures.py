"""Prints C with random signatures. With -DCALLER it calls them, and otherwise it defines them.

Usage: signatures.py SEED FUNCTIONS

Each side checks what it is given, so the two can be built by different compilers.
"""

import random
import sys

INTEGERS = ["_Bool", "signed char", "unsigned short", "int", "unsigned", "long", "__int128"]
REALS = ["float", "double", "long double", "_Float16"]
VECTORS = {"v2f": 2, "v4i": 4, "v8c": 8, "v4c": 4, "v4d": 4}
PROMOTED = {"_Bool", "signed char", "unsigned short", "float", "_Float16"}
PRELUDE = """#include <stdarg.h>
int printf(const char *, ...);
typedef float v2f __attribute__((vector_size(8)));
typedef int v4i __attribute__((vector_size(16)));
typedef char v8c __attribute__((vector_size(8)));
typedef char v4c __attribute__((vector_size(4)));
typedef double v4d __attribute__((vector_size(32)));
#define EXPECT(test) if (!(test)) printf("wrong in %s: %s\\n", __func__, #test);"""

structs = {}


def random_type():
    if random.random() < 0.6:
        return random.choice([*INTEGERS, *REALS, *VECTORS])
    same = [random.choice([*REALS, "v2f", "v4i", "long", "signed char"])]
    choices = same if random.random() < 0.6 else [*INTEGERS, *REALS]
    fields = [random.choice(choices) for _ in range(random.choice([1, 2, 2, 3, 4, 5, 30]))]
    name, aligned = f"struct s{len(structs)}", random.choice(["", "", "", "_Alignas(16) "])
    structs[name] = fields
    print(f"{name} {{ {aligned}{' '.join(f'{ty} m{at};' for at, ty in enumerate(fields))} }};")
    return name


def sample(ty, path):
    """A value for each scalar in a variable."""
    if ty in structs:
        return [
            leaf for at, field in enumerate(structs[ty]) for leaf in sample(field, f"{path}.m{at}")
        ]
    if ty in VECTORS:
        return [(f"{path}[{at}]", random.randrange(100)) for at in range(VECTORS[ty])]
    wide = " * ((__int128)1 << 70 | 3)" if ty == "__int128" else ""
    return [(path, f"({ty})({random.randrange(-100, 100)}{wide})")]


def assign(ty, name, leaves):
    return f"{ty} {name}; " + " ".join(f"{path} = {value};" for path, value in leaves)


def expect(leaves):
    return " ".join(f"EXPECT({path} == {value})" for path, value in leaves)


def function(name):
    result, types = random_type(), [random_type() for _ in range(random.randrange(1, 16))]
    named = random.randrange(1, len(types) + 1) if random.random() < 0.3 else len(types)
    types = [
        ("int" if ty in PROMOTED and named < len(types) and at >= named - 1 else ty)
        for at, ty in enumerate(types)
    ]
    parameters = ", ".join(
        [f"{ty} a{at}" for at, ty in enumerate(types[:named])] + ["..."] * (named < len(types))
    )
    given, returned = [sample(ty, f"a{at}") for at, ty in enumerate(types)], sample(result, "r")
    print(f"{result} {name}({parameters})\n#ifdef CALLER\n;\nstatic void call_{name}(void) {{")
    print(*[assign(ty, f"a{at}", given[at]) for at, ty in enumerate(types)], sep="\n")
    passed = ", ".join(f"a{at}" for at in range(len(types)))
    print(f"{result} r = {name}({passed}); {expect(returned)}\n}}\n#else\n{{")
    if named < len(types):
        taken = " ".join(
            f"{types[at]} a{at} = va_arg(rest, {types[at]});" for at in range(named, len(types))
        )
        print(f"va_list rest; va_start(rest, a{named - 1}); {taken} va_end(rest);")
    print(*map(expect, given), assign(result, "r", returned), "return r;\n}\n#endif", sep="\n")


def main(seed, count):
    random.seed(seed)
    print(PRELUDE)
    for number in range(count):
        function(f"f{number}")
    calls = " ".join(f"call_f{number}();" for number in range(count))
    print(f'#ifdef CALLER\nint main(void) {{ {calls} printf("done\\n"); }}\n#endif')


main(*map(int, sys.argv[1:]))
