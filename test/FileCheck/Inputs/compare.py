"""Generates FileCheck calls, and compares two FileChecks on exit code and output.

    compare.py REFERENCE OURS FOLDER [COUNT [SEED [GENERATOR...]]]

Each call that differs is left in FOLDER, and makes the exit code 1.
"""

import random
import shlex
import subprocess
import sys
from pathlib import Path


class Generator(random.Random):
    def pick(self, *choices):
        return self.choice(choices)

    def some(self, most, make, least=1, joint=""):
        return joint.join(make() for _ in range(self.randint(least, most)))

    def flags(self, chance, *flags):
        return [flag for flag in flags if self.random() < chance]

    def atom(self, depth):
        if depth < 3 and self.random() < 0.25:
            return f"({self.regex(depth + 1)})"
        if self.random() < 0.08:
            return self.pick("$", "(^)", "[[:<:]]", "[[:>:]]", "()", "[[:space:]]", "B")
        return self.pick("a", "a", "b", "b", "c", " ", ".", ".", "[ab]", "[^a]", "[^ ]", "[a-c]")

    def repeated(self, depth):
        counts = ["*", "*", "+", "+", "?", "{2}", "{1,2}", "{0,2}", "{2,}", "{1,3}"]
        return self.atom(depth) + (self.choice(counts) if self.random() < 0.45 else "")

    def regex(self, depth=0):
        branches = 1 if self.random() < 0.75 else 3
        text = self.some(branches, lambda: self.some(3, lambda: self.repeated(depth)), joint="|")
        return self.pick("", "", "", "", "", "", "", "^") + text + "()" * text.endswith("}")

    def piece(self, depth):
        name = self.pick("x", "y")
        return self.pick(
            self.pick("a", "b", "ab", "c", "a b", "A"),
            "{{" + self.regex(depth) + "}}",
            f"[[{name}:{self.regex(depth)}]]",
            f"[[{name}:{self.regex(depth)}]]",
            f"[[{name}]]",
        )

    def words(self, longest=10, lines=3):
        return self.some(
            lines, lambda: self.some(longest, lambda: self.choice("aaabbbc A"), 0) + "\n"
        )

    def matching(self):
        """Many patterns in one call, each in a block of its own."""
        checks = text = ""
        for number in range(25):
            depth = self.pick(1, 2, 3, 3)
            pattern = self.some(4, lambda depth=depth: self.piece(depth))
            checks += f"CHECK-LABEL: ={number}=\nCHECK{self.pick('', '', '-NOT')}: {pattern}\n"
            text += f"={number}=\n{self.words()}"
        flags = self.flags(0.1, "-ignore-case", "-match-full-lines", "-strict-whitespace")
        return checks, text, ["-vv", "-Dx=a", "-Dy=", "-dump-input=never", *flags]

    def backtracking(self):
        """Long lines on which greedy matching has much to take back."""
        runs = [".*", "[ab]*", "a*", "[^c]+", ".?", "[ab]{1,3}", "(ab|a)", "(a|ba)*", "b?", "a?"]

        def piece():
            regex = self.some(4, lambda: self.choice(runs)) + "()"
            return self.pick("{{" + regex + "}}", f"[[x:{regex}]]", "a", "b")

        def line():
            return self.some(120, lambda: self.choice("aaaab")) + self.pick("", "c", "bc")

        ending = self.pick("c", "bc", "{{$}}", "[[x]]c", "{{[cd]}}")
        checks = f"CHECK: {self.some(4, piece)}{ending}\n"
        return checks, self.some(3, line, joint="\n"), ["-v", "-Dx=a", "-dump-input=never"]

    def crowds(self):
        """So many searches in one range that its literals get indexed."""
        text = self.some(900, lambda: self.some(9, lambda: self.choice("abcdef "), 5) + "\n", 800)
        starts = [self.randrange(len(text) - 9) for _ in range(400)]
        words = [text[at : at + self.randint(4, 9)].split("\n")[0].strip() or "a" for at in starts]
        absent = "".join(f"CHECK-NOT: {word}g\n" for word in words)
        present = "".join(
            f"CHECK-NOT: {self.pick('', '{{.}}', '[[x:.*]]')}{word}\n" for word in words[:50]
        )
        return absent + present, text, ["-dump-input=never"]

    def syntax(self):
        """Expressions that are seldom valid."""
        tokens = [
            *"ab()[]{}|*+?^$.\\-,:=12 \xe9\0",
            "[:",
            ":]",
            "[.",
            ".]",
            "[=",
            "=]",
            "[^",
            "\\1",
        ]
        tokens += ["[[:alpha:]]", "[:cntrl:]", "hyphen", "{0}", "{1,", "256", "(a)", "[a-", "}}{{"]
        soup = self.some(7, lambda: self.choice(tokens))
        pattern = self.pick("{{%s}}", "{{%s}}", "{{[%s]}}", "[[x:%s]]", "[[%s]]", "%s") % soup
        text = self.some(60, lambda: self.choice("aaab12-]{}[^.\\:=,\xe9\0\1 \n")) + "\n"
        return f"CHECK: {pattern}\n", text, ["-v"]

    def expression(self, depth=0):
        if depth < 3 and self.random() < 0.5:
            left, right = self.expression(depth + 1), self.expression(depth + 1)
            function = self.pick("add", "sub", "mul", "div", "min", "max")
            return self.pick(
                f"{left}+{right}", f"{left} - {right}", f"({left})", f"{function}({left},{right})"
            )
        constants = [
            "0",
            "1",
            "7",
            "-3",
            "0x1F",
            "010",
            "0b11",
            "18446744073709551616",
            "-9223372036854775808",
        ]
        return self.pick(
            "A", "A", "B", "B", "$G", "@LINE", self.choice(constants), self.choice(constants)
        )

    def format(self):
        return self.pick(
            "", "", "", "%u,", "%d,", "%d,", "%x,", "%X,", "%#x,", "%.3,", "%.2d,", "%#.3X,"
        )

    def numeric_block(self):
        name = self.pick("", "", "", "A:", "B:", "C:", "$G:")
        value = self.pick("", self.expression(), self.expression(), "==" + self.expression())
        block = self.pick(*["#" + self.format() + name + value] * 8, "@LINE+1", "@LINE")
        if self.random() < 0.25:
            at = self.randrange(len(block) + 1)
            noise = self.pick(*"(),:%#.+-=@$ x08*", "", "0x", "add", "0o")
            block = block[:at] + noise + block[at + self.randint(0, 2) :]
        return f"[[{block}]]"

    def numbers(self):
        def line():
            suffix = self.pick("", "", "-NOT", "-DAG")
            return f"CHECK{suffix}: {self.some(2, self.numeric_block, joint=' ')}\n"

        checks = self.some(3, line)
        values = [
            "0",
            "1",
            "2",
            "8",
            "-3",
            "-03",
            "007",
            "0x1f",
            "0X1F",
            "0x00A",
            "ff",
            "18446744073709551617",
        ]
        text = self.some(4, lambda: self.some(6, lambda: self.choice(values), joint=" ") + "\n")
        shared = self.format()
        defines = [
            f"-D#{self.pick(shared, shared, self.format())}{name}={self.pick(1, 7, -3, 255)}"
            for name in ("A", "B", "$G")
        ]
        odd = self.flags(
            0.03, "-DA=x", "-DS=1", "-DS=2", "-D#A=2", "-D#C=" + self.expression(), "-ignore-case"
        )
        return checks, text, ["-vv", *self.flags(0.9, *defines), *odd]

    def directive(self):
        suffix = self.pick(
            "",
            "",
            "",
            "-NEXT",
            "-SAME",
            "-NOT",
            "-DAG",
            "-DAG",
            "-DAG",
            "-LABEL",
            "-COUNT-2",
            "-EMPTY",
        )
        patterns = [
            "a",
            "a",
            "b",
            "ab",
            "c",
            "b a",
            "{{a+}}",
            "{{.*}}",
            "{{a*}}",
            "{{^}}b",
            "{{$}}",
            "a{{.}}b",
            "\xe9",
            "abcabc abc",
        ]
        if suffix != "-LABEL":
            patterns += [
                "[[x:.]]",
                "[[x]]",
                "[[$g:a.]]",
                "[[$g]]",
                "[[x]][[x:.]]",
                "[[#N:]]",
                "[[#N+1]]",
            ]
        pattern = "" if suffix == "-EMPTY" else self.choice(patterns)
        modifier = "{LITERAL}" * (self.random() < 0.03)
        lead = self.pick("", "; ", "\t")
        prefix = self.pick("CHECK", "CHECK", "P")
        return f"{lead}{prefix}{suffix}{modifier}:{self.pick(' ', ' ', '')}{pattern}\n"

    def directives(self):
        checks = "P: {{a*}}\n" * (self.random() < 0.8) + self.some(7, self.directive)
        ends = ["\n"] * 12 + ["\r\n", "\r", "\n\r", ""]
        text = self.some(
            self.pick(4, 30),
            lambda: self.some(9, lambda: self.choice('aaaabbbc  12\t"\xe9'), 0) + self.choice(ends),
        )
        flags = [
            "-check-prefixes=CHECK,P",
            "-allow-unused-prefixes",
            *self.flags(0.7, "-Dx=a", "-D$g=b", "-D#N=1"),
        ]
        flags += self.flags(
            0.25,
            "-v",
            "-vv",
            "-color",
            "-enable-var-scope",
            "-dump-input=always",
            "-dump-input=never",
        )
        flags += self.flags(
            0.06,
            "-strict-whitespace",
            "-match-full-lines",
            "-allow-deprecated-dag-overlap",
            "-allow-empty",
        )
        flags += self.flags(
            0.06,
            "-implicit-check-not=cc",
            "-implicit-check-not={{2+}}[[x]]",
            "-implicit-check-not=[[#@LINE]]",
        )
        filters = (
            "-dump-input-filter=" + kind
            for kind in ("all", "annotation", "annotation-full", "error")
        )
        return (
            checks,
            text,
            flags
            + self.flags(0.15, *filters)
            + self.flags(0.5, f"-dump-input-context={self.randrange(3)}"),
        )

    def overlaps(self):
        """Equal CHECK-DAG patterns that compete for the same text."""
        patterns = [
            "a",
            "ab",
            "b",
            "aba",
            "{{a+}}",
            "{{a.b}}",
            "{{a.*b}}",
            "{{b?}}",
            "{{^}}a",
            "[[x:a.]]",
            "{{a|abb}}",
            "c",
        ]
        patterns = self.sample(patterns, 3)
        checks = (
            self.some(14, lambda: f"CHECK-DAG: {self.choice(patterns)}\n")
            + "CHECK-NOT: c\nCHECK-DAG: a\n"
        )
        return checks, self.words(14, 14), ["-v", *self.flags(0.2, "-vv", "-dump-input=never")]

    def scanning(self):
        """Text that is nearly a directive."""
        tokens = [
            "CHECK",
            "CHECK",
            "CHECK:",
            "C",
            "COM:",
            "RUN",
            ":",
            ": a",
            "-",
            "_",
            "-NOT",
            "-NEXT",
            "-DAG",
            "-LABEL",
            "-EMPTY",
        ]
        tokens += [
            "-COUNT-",
            "_COUNT-",
            "2",
            "0",
            "99999999999",
            "{",
            "}",
            "LITERAL",
            "{LITERAL}",
            ",",
            " ",
            "\n",
            "\n",
            "\r",
            "a",
        ]
        flags = self.flags(
            0.15,
            "-check-prefix=C",
            "-check-prefix=CHECK",
            "-check-prefix=CHECK-NOT",
            "-comment-prefixes=a",
            "-allow-unused-prefixes",
        )
        implicit = self.pick(
            "z", "", " ", "a{{", "a[[x:*]]", "a{{(}}", "a{{|}}", "[[]a]]", "[[#1+]]", "a[[ x]]"
        )
        flags += self.flags(
            0.2, "-implicit-check-not=" + implicit, "-vv", "-strict-whitespace", "-match-full-lines"
        )
        return self.some(12, lambda: self.choice(tokens)), "a\n: a\n", flags


GENERATORS = [
    "matching",
    "backtracking",
    "crowds",
    "syntax",
    "numbers",
    "directives",
    "overlaps",
    "scanning",
]


def answer(tool, folder, flags):
    """None when the tool crashes or does not finish."""
    command = ["FileCheck", "checks", "-input-file=input", *flags]
    try:
        done = subprocess.run(
            command, executable=tool, cwd=folder, env={}, capture_output=True, timeout=2
        )
    except subprocess.TimeoutExpired:
        return None
    return (done.returncode, done.stdout + done.stderr) if done.returncode >= 0 else None


def main(reference, ours, folder, count="50", seed="1", *generators):
    work = Path(folder) / "current"
    compared = differences = 0
    for name in generators or GENERATORS:
        for number in range(int(count)):
            checks, text, flags = getattr(Generator(f"{seed} {name} {number}"), name)()
            work.mkdir(parents=True, exist_ok=True)
            (work / "checks").write_bytes(checks.encode("latin-1"))
            (work / "input").write_bytes(text.encode("latin-1"))
            expected, actual = answer(reference, work, flags), answer(ours, work, flags)
            compared += expected is not None
            if expected not in (None, actual):
                differences += 1
                (work / "flags").write_text(shlex.join(flags) + "\n")
                for file, result in (("expected", expected), ("actual", actual or (-1, b""))):
                    (work / file).write_bytes(b"exit code %d\n%s" % result)
                print("differs:", work.rename(work.with_name(f"{name}-{seed}-{number}")))
    print(f"{compared} calls compared, {differences} differ")
    return differences > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
