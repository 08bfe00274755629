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

Child = subprocess.Popen[bytes]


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
    supervise(commands, seconds_to_stop=2, listener=listener, on_start=announce_when_up)


def supervise(
    commands: Sequence[Sequence[str]],
    seconds_to_stop: float,
    listener: socket.socket | None = None,
    on_start: Callable[[], None] = lambda: None,
) -> None:
    """Run `ump` commands until a signal comes or one of them ends. The first inherits the listener."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    children: list[Child] = []
    try:
        for command in commands:
            children.append(_start(command, [listener.fileno()] if listener and not children else []))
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
        _stop(children, seconds_to_stop)


def _start(command: Sequence[str], inherited: list[int]) -> Child:
    """In a process group of its own, so that it hears of Ctrl-C only from us and can be ended with its children."""
    from celery.platforms import set_pdeathsig

    return subprocess.Popen(
        [*UMP, *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=inherited,
        process_group=0,
        preexec_fn=lambda: set_pdeathsig("SIGKILL"),
    )


def _stop(children: Sequence[Child], seconds: float) -> None:
    """Ask, wait, then kill; a second signal ends the wait. A job that is cut short runs again after its lease."""
    deadline = time.monotonic() + seconds
    with suppress(KeyboardInterrupt, subprocess.TimeoutExpired):
        for child in children:
            child.terminate()
        for child in children:
            child.wait(max(deadline - time.monotonic(), 0))
    for child in children:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
