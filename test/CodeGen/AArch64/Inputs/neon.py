"""Writes a C program that calls NEON intrinsics on random bytes, and prints a hash for each.

Usage: neon.py GCC_HEADER STEP

GCC's arm_neon.h has a prototype even for what is a macro in Clang's. Every STEP-th one is called.
"""

import re
import sys

PROTOTYPE = re.compile(r"__inline\s+(\w+)\s+__attribute__[^\n]*\n(v\w+)\s*\(([^)]*)\)")
# Half precision, and extensions after Armv8.1.
LACKING = re.compile(
    r"f16|dot|mmla|vcmla|vcadd|vrnd(32|64)|sm[34]|sha512|eor3|rax1|xar|bcax|vbf|p128"
)
PRELUDE = """#include <arm_neon.h>
#include <stdio.h>
#include <string.h>
_Alignas(16) unsigned char bytes[512];
__attribute__((noinline)) void try(const char *name, void (*call)(void)) {
  unsigned long state = 1, hash = 0;
  for (int round = 0; round < 24; round++) {
    for (int at = 0; at < 512; at++) {
      state = state * 6364136223846793005 + 1442695040888963407;
      // Small bytes are indices and shifts that do something; 0x41 makes a float of a fair size.
      bytes[at] = state >> 40 & (round % 3 ? 0xff : 0x3f);
      if (strstr(name, "_f") && at % 4 == 3) bytes[at] = (bytes[at] & 0x81) | 0x40;
    }
    call();
    for (int at = 0; at < 512; at++) hash = hash * 31 + bytes[at];
  }
  printf("%s %lx\\n", name, hash);
}"""


def argument(name, place, parameter):
    ty = re.sub(r"\b_*const\b|\w+\s*$", "", parameter).strip()
    if "*" in ty:
        return "(void *)(bytes + 320)"
    if ty in ("int", "unsigned int"):
        return "0" if re.search(r"(_lane|^vext|^vcopy_laneq)_.*64|d_lane_", name) else "1"
    return f"*({ty} *)(bytes + {64 * place})"


header, step = sys.argv[1:]
found = [row for row in PROTOTYPE.findall(open(header).read()) if not LACKING.search(row[1])]
calls = {}
for result, name, parameters in found[:: int(step)]:
    given = ", ".join(argument(name, *pair) for pair in enumerate(parameters.split(",")))
    calls[name] = (
        "" if result == "void" else f"*({result} *)(bytes + 448) = "
    ) + f"{name}({given})"
print(PRELUDE)
for name, call in calls.items():
    print(f"void call_{name}(void) {{ {call}; }}")
print("int main(void) {", *[f'try("{name}", call_{name});' for name in calls], "}", sep="\n")
