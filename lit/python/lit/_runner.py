"""The conversation with the runner: each message is a name, a space and JSON on one line."""

from __future__ import annotations

import _json  # The `json` module imports `re`, which would double the time to start.
import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Syntax:
    strict = False
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_scan = _json.make_scanner(_Syntax)  # type: ignore[arg-type]


def _dump(value: Any) -> str:
    if isinstance(value, str):
        return _json.encode_basestring(value)
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, (int, float)):
        number = int(value) if isinstance(value, int) else float(value)
        return repr(number) if number - number == 0 else "null"
    if isinstance(value, dict):
        return "{" + ",".join([f"{_dump(str(k))}:{_dump(v)}" for k, v in value.items()]) + "}"
    if isinstance(value, (list, tuple, set, frozenset)):
        return "[" + ",".join(map(_dump, value)) + "]"
    if isinstance(value, (bytes, os.PathLike)):
        return _dump(os.fsdecode(value))
    return _dump(str(value))


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor
        self.owner = os.getpid()
        self.lock = _thread.allocate_lock()

    def send(self, name: str, value: object) -> None:
        for stream in sys.stdout, sys.stderr:
            try:
                stream.flush()
            except (OSError, ValueError):
                pass  # Nobody is left to read what the config printed.
        line = f"{name} {_dump(value)}\n"
        try:
            data = memoryview(line.encode("utf-8", "surrogateescape"))
        except UnicodeEncodeError:
            data = memoryview(line.encode("utf-8", "replace"))
        while data:
            data = data[os.write(self.descriptor, data) :]

    def receive(self) -> tuple[str, Any]:
        # The two sides take turns, so a message ends where the data does.
        data = bytearray()
        while not data.endswith(b"\n"):
            piece = os.read(self.descriptor, 1 << 16)
            if not piece:
                raise EOFError
            data += piece
        name, _, text = data.decode("utf-8", "surrogateescape").partition(" ")
        return name, _scan(text, 0)[0]


channel: Channel | None = None


def binary() -> str:
    return os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "bin", "litkit"))


def call(name: str, *arguments: object) -> Any:
    """Calls a function of the runner. What it refuses is a ValueError."""
    global channel
    if channel is None or channel.owner != os.getpid():
        channel = _start_runner()
    with channel.lock:
        channel.send(name, arguments)
        kind, value = channel.receive()
    if kind == "raise":
        raise ValueError(value)
    return value


def run_program(
    command: list[str], environment: dict[str, str], seconds: float, redirect: str = ""
) -> tuple[str, int, bool]:
    """The start and end of a test program's output, its exit code, and whether it was too slow."""
    import shlex

    text = f"{shlex.join(command)} {redirect}"
    finished = call("program", text, os.getcwd(), environment, max(seconds or 0, 0))
    return finished["out"] + finished["err"], finished["status"], finished["timed_out"]


def _start_runner() -> Channel:
    """For a process that no run is talking to. The runner ends when this process does."""
    import socket

    ours, theirs = socket.socketpair()
    with theirs:
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("LIT_", "TEST_"))}
        as_input = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
        arguments = ["litkit", "lit", "--serve-python"]
        os.posix_spawn(binary(), arguments, environment, file_actions=as_input)
    return Channel(ours.detach())
