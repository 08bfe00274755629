"""From two files to a reviewed version and back, through the real web server and worker."""

import re

import pytest
from playwright.sync_api import expect

from tests import workload

NAME = "Crème brûlée"


def file_named(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def press(page, name):
    page.get_by_role("button", name=name).click()


def served(page):
    production = page.request.get(f"/api/v1/models/{NAME}/production/").json()
    return production["version"], production["channels"]["tv"]["roas"]["mean"]


def upload_and_calibrate(analyst):
    page = analyst.page
    page.get_by_role("link", name="Upload a model").click()
    page.locator("#id_name").fill(NAME)
    page.locator("input[type=file]").set_input_files(file_named("model.zip", workload.small_bundle()))
    press(page, "Read the file")
    page.get_by_role("radio", name=re.compile("^No")).check()
    assert analyst.violations() == []
    press(page, "Import the model")

    page.get_by_role("link", name="Upload test results").first.click()
    page.locator("input[type=file]").set_input_files(file_named("results.csv", workload.table_of_test(0, z=3.2)))
    expect(page.get_by_role("button", name="Add 1 test")).to_be_visible()
    assert analyst.violations() == []
    press(page, "Add 1 test")

    page.get_by_role("navigation", name="Model").get_by_role("link", name="Calibrate").click()
    press(page, "Dry run")
    expect(page.get_by_role("heading", name="1 test would be flagged")).to_be_visible()
    press(page, "Start the cycle")
    expect(page.get_by_role("heading", level=1)).to_have_text("Version 2 Awaiting review")


def revise_at_full_weight(lead):
    """Returns the ROAS that the preview promised."""
    page = lead.page
    page.get_by_role("link", name="Reviews").click()
    page.get_by_role("link", name=NAME).click()
    expect(page.locator(".lead-sentence")).to_contain_text("The test t0 found that tv brought in")
    page.get_by_role("radio", name="Revise").check()
    page.get_by_label("Reason").fill("The holdout was clean.")
    press(page, "Choose the changes")
    page.get_by_role("radio", name="Full weight").check()
    promised = page.locator("#preview").get_by_role("row", name="tv").locator("strong").inner_text()
    expect(page.get_by_label("Reason")).to_have_value("The holdout was clean.")
    press(page, "Run the revision")
    expect(page.get_by_role("heading", level=1)).to_have_text("Version 3 Awaiting review")
    return float(promised.split()[0])


def test_upload_flag_revise_confirm_and_revert(visit):
    upload_and_calibrate(visit("analyst"))
    lead = visit("lead")
    page = lead.page
    imported = served(page)
    assert imported[0] == 1

    promised = revise_at_full_weight(lead)
    assert served(page) == imported

    page.get_by_role("radio", name="Confirm").check()
    page.get_by_label("Reason").fill("The revision follows the test.")
    press(page, "Confirm version 3")
    expect(page.get_by_role("heading", level=1)).to_have_text("Version 3 Production")
    assert served(page) == (3, pytest.approx(promised, abs=0.005))
    assert promised > imported[1] + 0.05

    page.get_by_text("Roll production back").click()
    page.get_by_label("Reason").fill("A promotion ran in the test's weeks.")
    press(page, "Revert to version 1")
    expect(page.get_by_role("heading", level=1)).to_have_text("Version 3 Reverted")
    assert served(page) == imported
