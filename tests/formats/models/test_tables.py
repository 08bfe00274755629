"""Spreadsheets to fit, curve tables and channel totals."""

from datetime import date

import numpy as np
import pytest

from calibration.core.admission import admit
from calibration.core.options import Run
from calibration.formats.models.choices import ColumnsNeeded
from calibration.formats.models.preview import preview_of
from calibration.formats.sheets.writing import write_table
from tests.formats.models import files
from tests.formats.models.files import changed, read, refusal, table
from tests.formats.sheets.workbooks import workbook

CHOSEN = {"outcome": "revenue", "channels": "tv|search", "controls": "price"}
CURVES = {
    "Channel": ["tv", "tv", "tv", "search", "search"],
    "Weekly spend": [200, 0, 100, 0, 50],
    "Incremental revenue": [300, 0, 200, 0, 150],
    "Current": ["", "", "yes", "", ""],
}


def test_a_spreadsheet_is_asked_about_and_never_guessed(tmp_path):
    rows = {name.replace("tv", "tv_spend"): values for name, values in files.rows().items()}
    with pytest.raises(ColumnsNeeded) as asked:
        read(table(tmp_path / "weeks.csv", rows))
    guess = asked.value.suggestion
    assert (guess.outcome, guess.channels, guess.controls, guess.geo) == ("revenue", ("tv_spend",), ("price",), "geo")


def test_a_fit_recovers_the_returns_that_made_the_rows_in_any_unit(tmp_path):
    rows = files.rows()
    rows |= {"tv": [1000 * spend for spend in rows["tv"]], "search": [1000 * spend for spend in rows["search"]]}
    state, record = admit(read(table(tmp_path / "weeks.csv", rows), **CHOSEN, max_lag="0"), Run())
    assert state.tier == "A"
    assert record.channels["tv"].mroas.mean == pytest.approx(2 / 1000, rel=0.2)
    assert record.channels["search"].mroas.mean == pytest.approx(1 / 1000, rel=0.2)


def test_blank_outcomes_are_left_out_and_words_become_controls(tmp_path):
    rows = files.rows() | {"event": ["sale", "na", "", "launch", ""] * 12}
    for index in (0, 30, 12):
        rows = changed(rows, "revenue", index, "")
    model = read(table(tmp_path / "weeks.csv", rows), **CHOSEN | {"controls": "event"}).model
    assert model.calendar.training == slice(1, 30)
    assert np.argwhere(model.observations.row_weights == 0).tolist() == [[0, 11]]
    assert model.observations.baseline[1].labels == ("event: sale", "event: launch")


def test_a_count_with_its_value_is_reported_as_revenue_and_never_under_the_counts_name(tmp_path):
    path = table(tmp_path / "weeks.csv", files.rows() | {"orders": files.rows()["revenue"]})
    model = read(path, outcome="orders", unit="orders", channels="tv", value_per_outcome="price", currency="EUR").model
    assert (model.outcome.name, model.outcome.unit) == ("revenue", "EUR")
    assert model.value_per_outcome.ravel().tolist() == files.rows()["price"]


def test_national_rows_may_have_a_control_called_market(tmp_path):
    rows = {name.replace("price", "market"): values[:30] for name, values in files.rows().items() if name != "geo"}
    assert read(table(tmp_path / "weeks.csv", rows), **CHOSEN | {"controls": "market"}).model.geos == ()


def test_a_workbook_with_week_ending_dates_starts_six_days_earlier(tmp_path):
    rows = files.rows()
    (tmp_path / "weeks").write_bytes(write_table("xlsx", list(rows), zip(*rows.values(), strict=True)))
    model = read(tmp_path / "weeks", **CHOSEN, dates_mark="end", categories="tv:video").model
    assert (model.calendar.first, model.channel("tv").category) == (date(2023, 12, 26), "video")


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"channels": "tv|serch"}, "Did you mean 'search'"),
        ({"controls": "revenue"}, "column revenue: it is chosen twice"),
        ({"outcom": "revenue"}, "Did you mean 'outcome'"),
        ({"seasonality": "many"}, "seasonality"),
        ({"categories": "radio:audio"}, "unknown channel 'radio'"),
    ],
)
def test_bad_choices_are_named(tmp_path, settings, says):
    assert says in refusal(table(tmp_path / "weeks.csv", files.rows()), **CHOSEN | settings)


def test_months_are_refused(tmp_path):
    months = [date(2020 + month // 12, month % 12 + 1, 1) for month in range(30)]
    assert "months" in refusal(table(tmp_path / "months.csv", files.rows() | {"date": months * 2}), **CHOSEN)


def test_a_curve_table_is_tier_c_with_its_period_and_current_point(tmp_path):
    imported = read(table(tmp_path / "curves.csv", CURVES))
    tv, search = imported.model.channels
    assert (tv.curve_spend.tolist(), tv.curve_response.tolist()) == ([0, 100, 200], [0, 200, 300])
    assert (tv.spend, tv.contribution, search.spend) == (100, 200, None)
    assert (imported.model.curve_days, imported.model.outcome.name) == (7, "revenue")
    preview = preview_of(imported)
    assert (preview.tier, preview.facts.curves["tv"]) == (
        "C",
        "a curve of 3 points, from 0 at a spend of 0 to 300 at 200",
    )


def test_a_table_with_a_column_per_channel_has_no_period_until_told(tmp_path):
    path = table(tmp_path / "curves.csv", {"spend": [0, 10, 20], "tv": [0, 30, 45], "radio": [0, 12, ""]})
    assert read(path).model.curve_days is None
    model = read(path, period="day").model
    assert (model.curve_days, model.channels[1].curve_response.tolist()) == (1, [0, 12])


def test_totals_are_tier_d_and_dated_rows_add_up(tmp_path):
    imported = read(table(tmp_path / "totals.csv", {"channel": ["tv"], "spend": [50], "roi": [2], "roi_sd": [0.2]}))
    assert (imported.model.channels[0].contribution, imported.model.channels[0].contribution_sd) == (100, 10)
    assert admit(imported, Run())[0].tier == "D"
    weekly = {"week": files.WEEKS[:2], "channel": ["tv"] * 2, "spend": [10, 20], "contribution": [30, 40]}
    (tv,) = read(table(tmp_path / "weekly.csv", weekly)).model.channels
    assert (tv.spend, tv.contribution, tv.curve_spend) == (30, 70, None)


@pytest.mark.parametrize(
    ("columns", "says"),
    [
        (changed(CURVES, "Weekly spend", 0, 100), "row 4, column Weekly spend: tv has this spend in row 2 too"),
        (changed(CURVES, "Channel", 4, "serch"), "needs two or more points"),
        (changed(CURVES, "Incremental revenue", 0, 20), "row 2: the response of tv falls"),
        (CURVES | {"region": ["east", "east", "west", "east", "west"]}, "tv, east is also in row 2"),
        ({"week": files.WEEKS[:2], "channel": ["tv"] * 2, "spend": [1, 2], "sales": [8, 9]}, "call it contribution"),
        ({"spend": [10, 20], "contribution": [30, 40]}, "not a model file"),
        (changed(CURVES, "Current", 0, "x"), "tv must have one current spend"),
        ({"channel": ["tv"], "spend": [100], "contribution": [300], "roas": [2]}, "row 2, column roas: 2 is not"),
    ],
)
def test_a_table_that_contradicts_itself_is_refused(tmp_path, columns, says):
    assert says in refusal(table(tmp_path / "table.csv", columns))


@pytest.mark.parametrize("spelling", ["%Y-%m", "%b %Y", "%m/%Y"])
def test_months_without_a_day_are_refused_as_months(tmp_path, spelling):
    months = [format(date(2020 + month // 12, month % 12 + 1, 1), spelling) for month in range(30)]
    assert "are months" in refusal(table(tmp_path / "months.csv", files.rows() | {"date": months * 2}), **CHOSEN)


def test_a_vendors_totals_have_shares_units_and_a_total_row(tmp_path):
    columns = {
        "Channel": ["All channels", "tv", "radio"],
        "Spend %": [100, 80, 20],
        "Contribution %": [100, 75, 25],
        "Spend (USD)": [500, 400, 100],
        "Contribution (USD)": [800, 600, 200],
        "ROI": ["160%", "150%", "200%"],
    }
    channels = read(table(tmp_path / "totals.csv", columns)).model.channels
    assert [(each.name, each.spend, each.contribution) for each in channels] == [("tv", 400, 600), ("radio", 100, 200)]


@pytest.mark.parametrize(
    ("columns", "says"),
    [
        ({"spend": [400], "contribution": ["75%"]}, "'75%' is a share"),
        ({"spend": [400], "Contribution (%)": [75]}, "an amount, not a share"),
        ({"spend": [400], "ROI %": [150]}, "the heading says percent"),
        ({"Spend ($k)": [400], "contribution": [600]}, "thousands or millions"),
    ],
)
def test_shares_and_thousands_never_pass_for_amounts(tmp_path, columns, says):
    assert says in refusal(table(tmp_path / "totals.csv", {"channel": ["tv"]} | columns))


def test_a_workbooks_percent_format_marks_a_share(tmp_path):
    (tmp_path / "totals").write_bytes(workbook({"B2": "0%"}, Data=[["channel", "contribution"], ["tv", 0.75]]))
    assert "is a share" in refusal(tmp_path / "totals")
