"""Install UMP outside the checkout, and do the main job with it. Run as `python -m tests.installed`."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import workload
from tests.servers import wait_for
from tests.stack import ROOT, Stack

PAGES = ("/", "/reviews/", "/log/", "/users/", "/api/v1/docs/", "/models/brand/", "/models/brand/versions/2/")


def install(folder, python, from_git, pinned):
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/pip", "-qq", "--disable-pip-version-check"]
    if from_git:
        source = f"git+{ROOT.resolve().as_uri()}"
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        source = next(folder.glob("*.whl"))
    constraints = ["--constraint", ROOT / "requirements.txt"] if pinned else []
    subprocess.run([*pip, "install", "--no-compile", *constraints, source], check=True)
    return folder / "venv/bin/ump"


class Person:
    def __init__(self, stack, user, passwords):
        self.url, self.browser = stack.url, stack.sign_in(user, passwords[user])

    def request(self, method, path, **arguments):
        response = self.browser.request(method, self.url + path, **arguments)
        assert response.ok, (path, response.status_code, response.text[:500])
        return response

    def post(self, path, **arguments):
        return self.request("POST", f"/api/v1/models/{path}", **arguments).json()

    def production(self):
        return self.request("GET", "/api/v1/models/brand/production/").json()["version"]

    def wait_for_jobs(self):
        def statuses():
            return {job["status"] for job in self.request("GET", "/api/v1/jobs/").json()["results"]}

        wait_for(lambda: not statuses() & {"queued", "running"}, "the workers", seconds=900, every=0.5)
        assert statuses() == {"done"}


def do_the_main_job(analyst, lead):
    analyst.post("", data={"name": "brand"}, files={"file": ("model.zip", workload.small_bundle())})
    analyst.wait_for_jobs()  # the demo's own fit too, which takes the sampler and the compiled kernels
    analyst.post("brand/tests/", files={"file": ("tests.csv", workload.table_of_test(0, z=2.6))})
    analyst.post("brand/cycles/", json={})
    lead.wait_for_jobs()
    lead.post("brand/versions/2/revise/", json={"reason": "Checked.", "options": {"procedure": "BY"}})
    lead.wait_for_jobs()
    assert lead.production() == 1
    lead.post("brand/versions/3/confirm/", json={"reason": "Sound."})
    assert lead.production() == 3
    lead.post("brand/versions/3/revert/", json={"reason": "Not after all.", "roll_back": True})
    assert lead.production() == 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--git", action="store_true", help="install the last commit from its git URL, not a wheel")
    parser.add_argument("--latest", action="store_true", help="take the newest dependencies, not the pinned ones")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ump = install(Path(folder), options.python, options.git, pinned=not options.latest)
        with Stack(folder, command=[ump], cwd=folder, PYTHONPATH="", PYTHONDONTWRITEBYTECODE="") as stack:
            _, passwords = stack.launch("demo")
            analyst, lead = Person(stack, "demo-analyst", passwords), Person(stack, "demo-lead", passwords)
            do_the_main_job(analyst, lead)
            files = {
                path for page in PAGES for path in re.findall(r'"(/static/[^"]+)"', lead.request("GET", page).text)
            }
            assert "/static/plotly/plotly.min.js" in files
            for path in files:
                lead.request("GET", path)
            assert stack.json("verify_history")["intact"]
    print(f"Installed from {'git' if options.git else 'the wheel'}: the demo and the main job ran.")


if __name__ == "__main__":
    main()
