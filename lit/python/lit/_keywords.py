"""Keywords of a format's own, and the directives that a script is made of."""

from __future__ import annotations

from lit import _runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class ParserKind:
    TAG, COMMAND, LIST, SPACE_LIST, BOOLEAN_EXPR, INTEGER, CUSTOM, DEFINE, REDEFINE = range(9)

    @staticmethod
    def str(value: int) -> Any:
        return next(name for name, number in vars(ParserKind).items() if number == value)


def buildPdbgCommand(msg: str, cmd: str) -> str:
    """A command with the words that name it in a transcript."""
    return f"%dbg({msg}) {cmd}"


def to_text(command: dict[str, Any]) -> str:
    label, text = command["label"], command["text"]
    return str(text if label is None else f"%dbg({label}){text}").strip()


def to_command(text: str) -> dict[str, Any]:
    label, closed, rest = text[len("%dbg(") :].partition(")")
    # A keyword may have parentheses of its own, as in `RUN(linux):`.
    while closed and label.count("(") > label.count(")") and ")" in rest:
        more, closed, rest = rest.partition(")")
        label += ")" + more
    if text.startswith("%dbg(") and closed:
        return {"label": label, "text": rest}
    return {"label": None, "text": text}


class ExpandableScriptDirective:
    def __init__(self, start_line_number: int, end_line_number: int, keyword: str) -> None:
        self.start_line_number = start_line_number
        self.end_line_number = end_line_number
        self.keyword = keyword

    def get_location(self) -> str:
        first, last = self.start_line_number, self.end_line_number
        return f"at line {first}" if first == last else f"from line {first} to {last}"


class CommandDirective(ExpandableScriptDirective):
    def __init__(self, start_line_number: int, end_line_number: int, keyword: str, line: str):
        super().__init__(start_line_number, end_line_number, keyword)
        self.command = line.rstrip()


class SubstDirective(ExpandableScriptDirective):
    def __init__(
        self, start_line_number: int, end_line_number: int, keyword: str, new_subst: bool, line: str
    ) -> None:
        super().__init__(start_line_number, end_line_number, keyword)
        self.new_subst = new_subst
        self.name, _, self.value = (part.strip() for part in line.partition("="))


def to_step(directive: str | CommandDirective | SubstDirective) -> dict[str, Any]:
    if not isinstance(directive, SubstDirective):
        return {"Run": to_command(directive if isinstance(directive, str) else directive.command)}
    return {
        "Define": {
            "keyword": directive.keyword,
            "is_new": directive.new_subst,
            "lines": (directive.start_line_number, directive.end_line_number),
            "name": directive.name,
            "value": directive.value,
        }
    }


def _to_directive(keyword: str, step: dict[str, Any]) -> CommandDirective | SubstDirective:
    if "Run" in step:
        line = int(step["Run"]["label"].rpartition(" ")[2])
        return CommandDirective(line, line, keyword, to_text(step["Run"]))
    definition = step["Define"]
    first, last = definition["lines"]
    text = f"{definition['name']}={definition['value']}"
    return SubstDirective(first, last, keyword, definition["is_new"], text)


class IntegratedTestKeywordParser:
    """Collects what the lines with one keyword say."""

    def __init__(
        self,
        keyword: str,
        kind: int,
        parser: Callable[[int, str, Any], Any] | None = None,
        initial_value: Any = None,
    ) -> None:
        if kind not in range(9):
            raise ValueError(f"Unknown kind '{kind}'")
        endings = "." if kind == ParserKind.TAG else ":." if kind == ParserKind.CUSTOM else ":"
        if not keyword or keyword[-1] not in endings:
            name = f"Keyword '{keyword}' of kind '{ParserKind.str(kind)}' must end in"
            raise ValueError(f"{name} {'one of ' * (len(endings) > 1)}'{' '.join(endings)}'")
        if parser is not None and kind != ParserKind.CUSTOM:
            raise ValueError("custom parsers can only be specified with ParserKind.CUSTOM")
        if parser is None and kind == ParserKind.CUSTOM:
            raise ValueError("ParserKind.CUSTOM requires a custom parser")
        self.keyword = keyword
        self.kind = kind
        self.parser = parser
        self.value = initial_value

    def getValue(self) -> Any:
        return self.value

    def _add(self, kind: str, value: Any) -> None:
        if kind == "Tag":
            self.value = value
        elif self.parser:
            try:
                self.value = self.parser(value[0], value[1], self.value)
            except ValueError as error:
                place = f"in {self.keyword} directive on test line {value[0]}"
                raise ValueError(f"{error}\n{place}") from None
        else:
            self.value = [] if self.value is None else self.value
            self.value.append(_to_directive(self.keyword, value) if kind == "Step" else value)


def _parseKeywords(
    sourcepath: str, additional_parsers: Any = (), require_script: bool = True
) -> dict[str, Any]:
    """Each keyword's value. The script, with its definitions, is that of `RUN:`."""
    new = IntegratedTestKeywordParser
    script: list[Any] = []
    parsers = {
        parser.keyword: parser
        for parser in (
            new("RUN:", ParserKind.COMMAND, initial_value=script),
            new("DEFINE:", ParserKind.DEFINE, initial_value=script),
            new("REDEFINE:", ParserKind.REDEFINE, initial_value=script),
            new("XFAIL:", ParserKind.BOOLEAN_EXPR),
            new("REQUIRES:", ParserKind.BOOLEAN_EXPR),
            new("UNSUPPORTED:", ParserKind.BOOLEAN_EXPR),
            new("ALLOW_RETRIES:", ParserKind.INTEGER),
            new("END.", ParserKind.TAG),
        )
    }
    more = []
    for parser in additional_parsers:
        if not isinstance(parser, IntegratedTestKeywordParser):
            raise ValueError("Additional parser must be an instance of IntegratedTestKeywordParser")
        if parser.keyword in parsers:
            raise ValueError(f"Parser for keyword '{parser.keyword}' already exists")
        parsers[parser.keyword] = parser
        more.append((parser.keyword, ParserKind.str(parser.kind)))
    for keyword, item in _runner.call("parse", sourcepath, more, bool(require_script)):
        parsers[keyword]._add(*item.popitem())
    return {keyword: parser.getValue() for keyword, parser in parsers.items()}
