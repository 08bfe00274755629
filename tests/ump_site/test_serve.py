import os
import signal

import psutil

from tests.servers import wait_for
from tests.stack import Stack, loopback_session


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_serve_lets_the_first_administrator_in_and_ctrl_c_stops_everything(tmp_path):
    with Stack(tmp_path) as stack:
        launcher, passwords = stack.launch("serve")
        browser = stack.sign_in("admin", passwords["admin"])
        assert browser.get(f"{stack.url}/users/").ok
        assert loopback_session().get(f"{stack.url}/static/plotly/plotly.min.js").ok
        assert browser.get(f"{stack.url}/ready/").json()["status"] == "ok"
        assert stack.query("SELECT count(*) FROM calibration_marketingmodel") == [(0,)]

        second = stack.run("serve", "--port", stack.port)
        assert second.returncode == 2
        assert "--port" in second.stderr

        family = psutil.Process(launcher.pid).children(recursive=True)
        assert len(family) >= 4
        os.killpg(launcher.pid, signal.SIGINT)
        assert launcher.wait(30) == 0
        wait_for(lambda: not any(map(is_alive, family)), "every child to end", seconds=10)
        assert "Traceback" not in stack.log.read_text()
