"""Takes the pictures in the guides again, from the demo: `python -m tests.journeys.screenshots`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.journeys.site import Visitor, chromium, running_demo

IMAGES = Path(__file__).parents[2] / "docs" / "images"
BRAND = "Outdoor brand"
WIDTH = 1280


def save(visitor, name, height):
    visitor.page.set_viewport_size({"width": WIDTH, "height": height})
    visitor.page.mouse.move(0, 0)
    visitor.settle()
    picture = Image.open(io.BytesIO(visitor.page.screenshot())).convert("RGB")
    picture.quantize(255, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        IMAGES / f"{name}.png", optimize=True
    )


def take_all(lead):
    page = lead.page
    page.get_by_role("link", name=BRAND, exact=True).click()
    save(lead, "model", 860)
    page.get_by_role("link", name="Calibrate", exact=True).click()
    page.get_by_role("button", name="Dry run").click()
    page.get_by_role("heading", name="Dry run").wait_for()
    save(lead, "dry-run", 810)
    page.get_by_role("link", name="Reviews").first.click()
    save(lead, "queue", 450)
    page.get_by_role("link", name=f"{BRAND} Version").first.click()
    page.get_by_role("radio", name="Revise").check()
    save(lead, "review", 1050)
    page.get_by_role("button", name="Choose the changes").click()
    page.get_by_role("radio", name="Full weight").check()
    page.locator("#preview table").wait_for()
    save(lead, "revise", 800)
    page.get_by_role("link", name="History", exact=True).click()
    save(lead, "history", 1250)
    page.get_by_role("button", name="Compare").click()
    save(lead, "compare", 900)
    page.goto("/verify/")
    page.get_by_role("button", name="Verify now").click()
    page.get_by_text("The history is intact").wait_for()
    save(lead, "verify", 700)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, running_demo(Path(folder)) as site, chromium() as browser:
        take_all(Visitor(browser, site).sign_in("lead"))
