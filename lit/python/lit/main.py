"""For scripts that start lit with parameters of their own."""

from __future__ import annotations

import signal
import socket
import subprocess
import sys
from typing import Any

from lit import _runner
from lit._server import Server


def main(builtin_params: dict[str, Any] | None = None) -> None:
    """Runs lit with this process's arguments. This interpreter reads the configs."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [_runner.binary(), "lit", f"--driver-socket={theirs.fileno()}", *sys.argv[1:]]
        runner = subprocess.Popen(command, pass_fds=[theirs.fileno()])
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: runner.send_signal(received))
    try:
        Server(dict(builtin_params or {})).serve(ours.fileno())
    finally:
        _runner.channel = None
        ours.close()
        status = runner.wait()
    if status:
        sys.exit(status if status > 0 else 128 - status)


if __name__ == "__main__":
    main()
