"""What each role does on an ordinary day, in the demo's brand."""

import re

from playwright.sync_api import expect

from reviews.demo import BRAND


def tab_to(page, target):
    for _ in range(80):
        if target.evaluate("(element) => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"The keyboard never reached {target}.")


def open_tab(page, name):
    page.get_by_role("navigation", name="Model").get_by_role("link", name=name).click()


def test_an_analyst_checks_the_evidence_tries_a_test_and_exports(visit):
    analyst = visit("analyst")
    page = analyst.page
    page.get_by_role("link", name=BRAND, exact=True).click()
    expect(page.get_by_role("row", name="display")).to_contain_text("Missing")

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Channel figures as CSV").click()
    assert "search" in download.value.path().read_text()

    open_tab(page, "Tests")
    expect(page.get_by_role("row", name="social-platform-report")).to_contain_text("Set aside")

    open_tab(page, "Calibrate")
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#dry-run")).to_contain_text("Reweight the draws (R4)")
    assert analyst.violations() == []

    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Upload a model").click()
    page.locator("#id_name").fill("Broken")
    page.locator("input[type=file]").set_input_files(
        {"name": "model.nc", "mimeType": "", "buffer": b"\x89HDF\r\n\x1a\n"}
    )
    expect(page.locator(".dropzone")).to_contain_text("model.nc")
    page.get_by_role("button", name="Read the file").click()
    expect(page.get_by_role("alert")).to_contain_text("model.nc")


def test_a_lead_works_through_a_review_by_keyboard_and_a_second_window_is_told(visit):
    page, late = visit("lead").page, visit("lead").page
    for target in (page.get_by_role("link", name="Reviews"), page.get_by_role("link", name=f"{BRAND} Version")):
        tab_to(page, target)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    late.goto(page.url)

    tab_to(page, page.get_by_role("combobox", name="With"))
    page.keyboard.press("ArrowDown")
    expect(page.locator("#assigned")).to_have_text("Saved.")
    tab_to(page, page.get_by_role("radio", name="Confirm"))
    page.keyboard.press("Space")
    page.keyboard.press("Tab")
    page.keyboard.type("The bidding change does not explain it.")

    for test_id in ("tv-dark-west", "social-holdout"):
        page.get_by_role("link", name=test_id, exact=True).press("Enter")
        expect(page.get_by_role("heading", name=f"Test {test_id}")).to_be_visible()
    expect(page.locator("#test .plot .main-svg").first).to_be_visible()
    page.get_by_role("link", name="0 of 4 ticked").press("Enter")
    tab_to(page, page.locator("#test").get_by_role("checkbox").first)
    page.keyboard.press("Space")
    expect(page.locator("#tick-count")).to_have_text("1 of 4 ticked")

    page.get_by_role("button", name=re.compile("^Confirm version")).press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Production")
    expect(page.locator("#activity")).to_contain_text("The bidding change does not explain it.")

    late.get_by_role("radio", name="Revert").check()
    late.get_by_label("Reason").fill("I do not believe it.")
    late.get_by_role("button", name=re.compile("^Revert version")).click()
    expect(late.get_by_role("alert")).to_contain_text("already confirmed by demo-lead")
    expect(late.get_by_role("heading", level=1)).to_contain_text("Production")
    expect(late.get_by_label("Add a comment")).to_have_value("I do not believe it.")


def test_an_auditor_traces_a_decision_and_verifies_the_history(visit):
    auditor = visit("auditor")
    page = auditor.page
    page.get_by_role("link", name=BRAND, exact=True).click()
    open_tab(page, "History")
    auditor.settle()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("main")).to_contain_text("search-holdout")

    page.get_by_role("link", name="Log", exact=True).first.click()
    page.get_by_label("Text").fill("reseller")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".entries > li")).to_contain_text("demo-lead reverted")

    page.get_by_role("main").get_by_role("link", name="Verify the history").click()
    page.get_by_role("button", name="Verify now").click()
    expect(page.get_by_text("The history is intact")).to_be_visible()
