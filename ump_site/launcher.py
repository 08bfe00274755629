"""Start the web server and the workers as child processes, and stop them together."""

import logging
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

logger = logging.getLogger("ump.launcher")

LOOPBACK = "127.0.0.1"
QUEUES = ("quick", "refit")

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


def worker_commands(queues: Sequence[str]) -> list[list[str]]:
    return [["worker", f"--unsupervised={queue}"] for queue in queues]


def serve(listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Run the whole product on `listener`, and call `announce` with its address once it answers."""
    local_address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    address = os.environ.setdefault("UMP_URL", local_address)

    announced = False

    def announce_once_up() -> None:
        nonlocal announced
        if not announced:
            with suppress(OSError):
                build_opener(ProxyHandler({})).open(f"{local_address}/health/", timeout=1).close()
                announced = True
                announce(address)

    commands = [["web", f"--bind=fd://{listener.fileno()}"], *worker_commands(QUEUES)]
    supervise(commands, seconds_to_stop=2, inherited=[listener.fileno()], watch=announce_once_up)


def supervise(
    commands: Sequence[Sequence[str]],
    seconds_to_stop: float,
    inherited: Sequence[int] = (),
    watch: Callable[[], None] = lambda: None,
) -> None:
    """Run `ump` commands until a signal comes or one ends by itself. One that is killed starts again."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    children: list[Child] = []
    try:
        for command in commands:
            children.append(_start(command, inherited))
        while True:
            for index, command in enumerate(commands):
                status, name = children[index].poll(), f"`ump {' '.join(command)}`"
                if status is not None and status >= 0:
                    raise CommandError(f"{name} ended with status {status}.")
                if status is not None:
                    logger.error("%s was killed by signal %s, and starts again.", name, -status)
                    _stop([children[index]], 0)
                    children[index] = _start(command, inherited)
            watch()
            time.sleep(0.2)
    except KeyboardInterrupt:
        pass
    finally:
        _stop(children, seconds_to_stop)


def _start(command: Sequence[str], inherited: Sequence[int]) -> Child:
    """In a process group of its own, so that it hears of Ctrl-C only from us and can be ended with its children."""
    from celery.platforms import set_pdeathsig

    as_we_were_started = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    return subprocess.Popen(
        [sys.executable, *as_we_were_started, *command],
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
