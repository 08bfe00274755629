"""The product as `make run` starts it, and a person visiting it in Chromium."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import sync_playwright

from tests.servers import wait_for

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]
WCAG_21_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
PATIENCE_MS = 120_000  # a first job compiles its kernels, perhaps on a busy machine


@dataclass
class Site:
    address: str
    passwords: dict[str, str]


@contextmanager
def running_demo(folder):
    """`ump demo` on a store of its own: the real web server and Celery workers."""
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    environment["UMP_DATA_DIR"] = str(folder / "store")
    output = folder / "output.txt"
    with output.open("w") as stream:
        command = [sys.executable, "-m", "ump_site", "demo", "--port", "0"]
        process = subprocess.Popen(command, env=environment, stdout=stream, stderr=stream)
    try:
        wait_for(lambda: "Ctrl-C" in output.read_text() or process.poll() is not None, "the demo", seconds=600)
        text = output.read_text()
        assert process.poll() is None, text
        yield Site(re.search(r"running at (\S+)/", text)[1], dict(re.findall(r"^ +demo-(\w+) +(\S+)", text, re.M)))
    finally:
        process.terminate()
        process.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


class Visitor:
    """One browser window. `faults` gathers console errors, refusals by the security policy and requests elsewhere."""

    def __init__(self, browser, site):
        self.site, self.faults = site, []
        self.context = browser.new_context(base_url=site.address, viewport=DESKTOP)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self.faults.append(f"{self.page.url}: {error}"))
        self.page.on("request", self._note_request)

    def _note_message(self, message):
        if message.type == "error":
            self.faults.append(f"{self.page.url}: {message.text}")

    def _note_request(self, request):
        if not request.url.startswith((self.site.address, "data:", "blob:")):
            self.faults.append(f"{self.page.url} asked for {request.url}")

    def sign_in(self, role):
        self.page.goto("/")
        self.page.get_by_label("Username").fill(f"demo-{role}")
        self.page.get_by_label("Password").fill(self.site.passwords[role])
        self.page.keyboard.press("Enter")
        self.page.get_by_role("navigation", name="Main").wait_for()
        return self

    def settle(self):
        """Wait until each plot on show is drawn at its present width."""
        self.page.wait_for_load_state()
        self.page.evaluate(
            """async () => {
              const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
              for (const plot of document.querySelectorAll(".plot")) {
                const waits = () => plot.checkVisibility() && Number(plot.dataset.drawn) !== plot.clientWidth;
                if (waits()) plot.scrollIntoView();
                for (let tries = 0; waits(); tries++) {
                  if (tries > 3000) throw new Error(`Never drawn: ${plot.ariaLabel}`);
                  await pause();
                }
              }
              while (document.querySelector(".htmx-request")) await pause();
              scrollTo(0, 0);
              await pause();
            }"""
        )

    def violations(self):
        """What axe finds, and whether the page scrolls sideways.

        Colours do not depend on the width, nor layout on the theme, so two passes cover both of each.
        """
        found = []
        self.page.evaluate(AXE_SCRIPT)
        # axe does not judge contrast over a gradient, such as a table's scroll shade.
        self.page.locator(".table-wrap").evaluate_all(
            "(all) => all.forEach((each) => (each.style.background = 'none'))"
        )
        for viewport, theme in ((PHONE, "dark"), (DESKTOP, "light")):
            self.page.set_viewport_size(viewport)
            self.page.emulate_media(color_scheme=theme)
            self.settle()
            where = f"{self.page.url} at {viewport['width']} px, {theme}"
            options = {"runOnly": WCAG_21_AA, "resultTypes": ["violations"], "preload": False}
            for rule in self.page.evaluate("async (options) => (await axe.run(options)).violations", options):
                found.append(f"{where}: {rule['id']}: {[node['html'][:120] for node in rule['nodes'][:3]]}")
            if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                found.append(f"{where}: scrolls sideways")
        return found
