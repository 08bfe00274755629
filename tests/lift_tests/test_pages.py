import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from calibration import storage
from calibration.formats.sheets.reading import read_sheet
from tests.formats.tests.reading import ROW, table
from tests.formats.tests.test_foreign import GEOLIFT, GO_DARK
from tests.lift_tests.test_library import COLUMNS, KIND, OWN_SHEET, correct, upload

ARM = ("spend", "estimate", "se")
TYPED = {f"{name}_1" if name in ARM else name: value for name, value in ROW.items()}


@pytest.fixture
def client(client_for, analyst):
    return client_for(analyst)


def url(view, *arguments):
    return reverse(view, args=["brand", *arguments])


def send(client, source, earlier=None, answers=None, **more):
    """Post the upload form as the browser does, with the hidden inputs of the `earlier` preview."""
    data = {"text": source} if isinstance(source, str) else {"file": SimpleUploadedFile("tests.csv", source)}
    data |= {f"set-{key}": value for key, value in (answers or {}).items()}
    return client.post(url("upload_tests"), data | {"digest": earlier.context["digest"] if earlier else ""} | more)


def test_a_file_is_previewed_and_then_stored(client, model, analyst):
    preview = send(client, table({}))
    assert "Spending $200,000 on tv for 6 weeks" in preview.text
    assert not model.tests.exists()
    stored = send(client, table({}), preview, store=preview.context["seen"])
    assert stored.headers["HX-Redirect"] == url("tests")
    assert model.tests.get().uploaded_by == analyst


def test_only_what_was_previewed_is_stored(client, model):
    preview = send(client, table({}))
    again = send(client, table({}), preview, {"cooldown_days": 7}, store=preview.context["seen"])
    assert "1 week of cool-down" in again.text
    assert not model.tests.exists()


def test_bad_rows_are_listed_and_offer_no_way_to_store(client, model):
    page = send(client, table({}, {"test_id": "t2", "channel": "serch"})).text
    assert "row 3" in page
    assert "Did you mean &#x27;search&#x27;" in page
    assert 'name="store"' not in page


def test_answers_complete_a_summary_but_never_carry_over_to_another(client, model):
    first = send(client, GEOLIFT)
    assert all(f'name="set-{name}"' in first.text for name in ("channel", "start", "end", "geos", "treatment"))
    answered = send(client, GEOLIFT, first, GO_DARK)
    assert "brought $3,400,000" in answered.text
    assert 'value="2026-01-05"' in answered.text
    assert not send(client, GEOLIFT.replace("3400000", "3300000"), answered, GO_DARK).context["ready"]


def test_the_preview_says_what_would_keep_a_test_out_of_the_model(client, model):
    first = send(client, table({"geos": "north"}))
    assert "will only be attached" in first.text
    assert "will only be attached" not in send(client, table({"geos": "north"}), first, {"geo_share": "20%"}).text


def test_an_ambiguous_date_is_asked_about(client, model):
    source = table({"start": "02/03/2026", "end": "04/05/2026"})
    first = send(client, source)
    assert "Day first: it is 2 March 2026" in first.text
    assert "3 Feb 2026 to 5 Apr 2026" in send(client, source, first, {"date_order": "mdy"}).text


def test_another_sheet_gets_a_mapping_step(client, model):
    first = send(client, OWN_SHEET)
    assert '<option value="Uplift" selected>' in first.text
    columns = {f"column.{name}": heading for name, heading in COLUMNS.items()}
    assert send(client, OWN_SHEET, first, columns | KIND).context["ready"]


def test_the_offered_alias_is_recorded(client, model):
    source = table({"outcome": "sales_amount"})
    first = send(client, source)
    assert "record an alias" in first.text
    assert "record an alias" not in send(client, source, first, alias="sales_amount").text
    model.refresh_from_db()
    assert model.registry.resolve("outcome", "sales_amount") == "revenue"


def test_the_form_puts_each_problem_beside_its_input(client, model):
    errors = (
        client.post(url("new_test"), TYPED | {"se_1": "0", "spend_1": "", "end": "2026-01-01"}).context["form"].errors
    )
    assert set(errors) == {"se_1", "spend_1", "end"}
    preview = client.post(url("new_test"), TYPED)
    response = client.post(url("new_test"), TYPED | {"store": preview.context["seen"]})
    assert response.url == url("test", model.tests.get().pk)


def test_a_test_with_arms_is_corrected_in_the_form(client, model):
    cut = {"quantity": "INTERVAL_LIFT", "spend_change": "-30%", "arm": "cut", "estimate": -5e4}
    row = upload(model, table(cut, cut | {"arm": "boost", "spend_change": "+30%"}))[0].stored
    form = client.get(url("correct_test", row.pk)).context["form"]
    typed = {field.name: field.value() or "" for field in form} | {"estimate_2": "50,000"}
    typed["store"] = client.post(url("correct_test", row.pk), typed).context["seen"]
    assert "reason" in client.post(url("correct_test", row.pk), typed).context["form"].errors
    client.post(url("correct_test", row.pk), typed | {"reason": "The sign was wrong."})
    assert [arm.estimate for arm in model.tests.last().experiment.arms] == [-5e4, 5e4]


def test_a_withdrawn_test_shows_the_versions_that_still_hold_it(client, model, add_test, calibrate):
    row = add_test(model, "<b>t1</b>")
    calibrate(model)
    assert "In production" in client.get(url("tests")).text
    page = client.post(url("withdraw_test", row.pk), {"reason": "<i>Leak</i>"}, follow=True).text
    assert "Production still holds these figures" in page
    assert "&lt;i&gt;Leak" in page
    assert "<b>t1" not in page + client.get(url("tests")).text


def test_a_correction_says_why_it_must_wait(client, model, add_test, calibrate):
    row = add_test(model, "t1")
    calibrate(model)
    assert "would count twice" in client.get(url("test", correct(row, se="5000").pk)).text


def test_priors_on_the_page(client, model):
    assert "No tests to export" in client.get(url("prior")).text
    upload(model, table({}))
    assert client.get(url("prior"), {"se_widening": 2}).context["prior"].roi_sd == 0.6
    assert "No test gives the marginal ROI" in client.get(url("prior"), {"parameter": "mroi_m"}).text
    typed = {"channel": "tv", "parameter": "roi_m", "se_widening": 1, "spend": "100", "scale": "20"}
    pasted = client.post(url("prior_from_figures"), typed | {"aggregation": "level,att,se\nsimple,10,2"})
    assert pasted.context["prior"].roi_mean == 2
    assert read_sheet(client.get(url("lift_table", "robyn", "xlsx")).getvalue()).texts("liftAbs") == ["300000"]


@pytest.mark.parametrize("view", ["tests", "prior"])
def test_lists_read_no_draws_and_run_no_more_queries_as_they_grow(
    client, model, add_test, calibrate, monkeypatch, view
):
    counts = []
    for batch in (["a"], ["b", "c", "d"]):
        for test_id in batch:
            add_test(model, test_id, precision=0.2)
        calibrate(model)
        with monkeypatch.context() as patch, CaptureQueriesContext(connection) as queries:
            patch.delattr(storage, "load_state")
            assert client.get(url(view)).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
