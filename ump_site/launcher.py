"""Start the web server and the workers as child processes, and stop them together."""

import os
import signal
import socket
import subprocess
import sys
import time
from argparse import ArgumentTypeError
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

from django.core.management.base import CommandError

LOOPBACK = "127.0.0.1"
QUEUES = ("quick", "refit")
UMP = (sys.executable, "-P", "-m", "ump_site")
SECONDS_TO_START = 120
SECONDS_TO_STOP = 5


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def listen(port: int) -> socket.socket:
    """Take the port before any slow work, so that a clash shows at once."""
    try:
        return socket.create_server((LOOPBACK, port), backlog=1024)
    except (OSError, OverflowError) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        message = f"Cannot listen on port {port}: {reason}. Choose another with --port N (make run PORT=N)."
        raise CommandError(message, returncode=2) from error


def worker_commands(concurrency: int) -> list[list[str]]:
    return [["worker", f"--queue={queue}", f"--concurrency={concurrency}"] for queue in QUEUES]


def serve(listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Run the whole product on `listener`, and call `announce` with its address once it answers."""
    local_address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    address = os.environ.setdefault("UMP_URL", local_address)

    def announce_when_up() -> None:
        with suppress(OSError):  # The supervisor reports a server that never started.
            build_opener(ProxyHandler({})).open(f"{local_address}/health/", timeout=SECONDS_TO_START).close()
            announce(address)

    commands = [["web", f"--bind=fd://{listener.fileno()}"], *worker_commands(1)]
    supervise(commands, listener=listener, on_start=announce_when_up)


def supervise(
    commands: Sequence[Sequence[str]],
    listener: socket.socket | None = None,
    on_start: Callable[[], None] = lambda: None,
) -> None:
    """Run `ump` commands until a signal comes or one of them ends. The first inherits the listener."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(signal.Signals[name], signal.default_int_handler)
    children: list[subprocess.Popen[bytes]] = []
    try:
        for command in commands:
            inherited = [listener.fileno()] if listener and not children else []
            children.append(subprocess.Popen([*UMP, *command], stdin=subprocess.DEVNULL, pass_fds=inherited))
        if listener:
            listener.close()
        on_start()
        while True:
            for command, child in zip(commands, children, strict=True):
                if child.poll() is not None:
                    raise CommandError(f"`ump {' '.join(command)}` ended with status {child.returncode}.")
            time.sleep(0.2)
    except KeyboardInterrupt:
        pass
    finally:
        _stop(children)


def _stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """SIGQUIT ends gunicorn and Celery at once. A job that it cuts short runs again when its lease expires."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(signal.Signals[name], signal.SIG_IGN)
    for child in children:
        child.send_signal(signal.SIGQUIT)
    deadline = time.monotonic() + SECONDS_TO_STOP
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
