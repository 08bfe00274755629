"""axe on every page that the site has, at both widths and in both themes."""

from reviews.demo import BRAND
from tests.addresses import addresses

PLAN = {"test_id": "tv-cut", "design": {"channel": "tv", "change": -0.3, "start": "2030-01-07", "weeks": 6, "se": 1e5}}
SIGNED_OUT = ("login", "password_reset")


def is_page(visitor, path):
    """Not an action, a redirect, a download, a fragment or the API."""
    answer = visitor.context.request.get(path, max_redirects=0)
    assert answer.status in (200, 302, 405), f"{path} answered {answer.status}"
    is_download = "attachment" in answer.headers.get("content-disposition", "")
    return answer.status == 200 and not is_download and answer.body().lstrip().lower().startswith(b"<!doctype html")


def post(visitor, path, data):
    token = next(cookie["value"] for cookie in visitor.context.cookies() if cookie["name"] == "csrftoken")
    answer = visitor.context.request.post(path, data=data, headers={"X-CSRFToken": token})
    assert answer.ok, answer.text()


def test_every_page_meets_wcag_21_aa(visit):
    lead, stranger = visit("lead"), visit()
    post(lead, f"/api/v1/models/{BRAND}/plans/", PLAN)
    link = lead.context.request.get("/reviews/", params={"model": BRAND}).text()
    number = int(link.partition("/review/")[0].rpartition("/")[2])
    found, visited = [], set()
    for view, path in addresses(BRAND, number).items():
        visitor = stranger if view in SIGNED_OUT else lead
        # The review page is the version's page under another address.
        if view != "version" and (view == "api:docs" or not view.startswith("api:")) and is_page(visitor, path):
            visitor.page.goto(path)
            visitor.page.evaluate("document.querySelectorAll('details.fold').forEach((fold) => (fold.open = true))")
            found += visitor.violations()
            visited.add(view)
    assert found == []
    assert visited >= {"home", "review", "revise", "history", "planned_test", "upload_tests", "login", "api:docs"}
