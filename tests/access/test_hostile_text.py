"""Names and reasons that hold markup, a formula, quotes and line breaks stay text wherever they go."""

import ast
import csv
import io
import json
import re
from email.message import Message
from html.parser import HTMLParser

import pytest
from django.core import mail
from django.test import TestCase

from reviews import services as reviews
from tests import factories
from tests.access import world as worlds
from tests.access.world import attempt, unpacked
from ump_site.accounts.services import issue_token

pytestmark = pytest.mark.django_db

TEXT = """=mark'"></script><mark data-mark=1>{{7*7}}%{x}é;../"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.text, self.figures = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}
        self.figures += [json.loads(value) for name, value in attributes if name == "data-figure"]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def world(people):
    issue_token(people["lead"], TEXT[:50], ["read"], 1)
    return worlds.build(TEXT, people["analyst"], people["lead"])


@pytest.fixture(scope="module")
def responses(world, people):
    client = worlds.signed_in(people["lead"])
    searches = [(route, world.path(route), {"q": TEXT}) for route in ("queue", "log", "tests")]
    addresses = [address for address in (*world.pages(), *searches) if address[0] != "api:schema"]
    return [(route, attempt(client, "get", path, query)[0]) for route, path, query in addresses]


@pytest.fixture(scope="module")
def files(responses):
    """Each file served, or inside one that is served, with the route and a name that ends in its kind."""
    return [
        (route, *file)
        for route, response in responses
        for file in unpacked(response.body, response["Content-Type"].partition(";")[0].replace("/", "."))
    ]


@pytest.fixture(scope="module")
def pages(files):
    return [(route, Page(content.decode())) for route, name, content in files if name.endswith(".html")]


def test_pages_show_it_as_typed_and_gain_no_element_or_attribute(pages):
    assert {route for route, page in pages if TEXT in page.text} >= {"model", "review", "tests", "log", "evidence_zip"}
    assert not [route for route, page in pages if any("mark" in name and name != "marker" for name in page.names)]


def test_plots_get_no_markup_and_no_template(pages):
    figures = [(route, figure) for route, page in pages for figure in page.figures]
    assert any("=mark" in str(figure) for _, figure in figures)
    for route, figure in figures:
        assert "<mark" not in str(figure), route
        assert not any("=mark" in str(trace.get("hovertemplate")) for trace in figure.get("data", ())), route


def test_file_names_are_plain(responses, files):
    headers = [response["Content-Disposition"] for _, response in responses if "Content-Disposition" in response]
    assert len(headers) > 10
    for header in headers:
        parsed = Message()
        parsed["Content-Disposition"] = header
        assert not re.search(r"[/\\\r\n]|^\.", parsed.get_filename()), header
    assert not [name for _, name, _ in files if ".." in name.split("/") or name.startswith("/")]


def test_spreadsheets_hold_no_formula(files):
    tables = [(route, content) for route, name, content in files if name.endswith(".csv")]
    assert any(b"=mark" in content for _, content in tables)
    for route, content in tables:
        cells = [cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")], route
    sheets = [content for _, name, content in files if name.startswith("xl/worksheets/")]
    assert sheets
    assert not any(re.search(rb"<f[ >]", sheet) for sheet in sheets)


def test_generated_code_holds_the_name_as_a_string_alone(responses, world):
    tree = ast.parse(json.loads(dict(responses)["api:prior"].body)["code"])
    assert world.channel in [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert "mark" not in [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


def test_mail_is_plain_text_with_its_own_headers(world, people):
    with TestCase.captureOnCommitCallbacks(execute=True):
        reviews.revert(world.model.versions.get(number=3), people["lead"], f"{TEXT}\r\nBcc: other@example.com")
        factories.add_test(world.model, "another", world.channel, z=3)
        factories.calibrate(world.model, people["analyst"], test_ids=["another"])
    assert len(mail.outbox) == 2
    for message in mail.outbox:
        sent = message.message()
        assert (sent.get_content_type(), sent["Bcc"]) == ("text/plain", None)
        assert world.model.name in message.subject
        assert TEXT in message.body
