from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import stats

from calibration.core.errors import InputError
from calibration.core.policy import Alias, Registry
from calibration.formats.sheets.choices import Ambiguous
from calibration.formats.tests.fields import COLUMNS
from calibration.formats.tests.writing import write_template, write_tests
from tests.formats.sheets.workbooks import workbook
from tests.formats.tests.reading import NATIONAL, REGIONAL, asked, codes, one, read, sound, table

CUT = {"quantity": "INTERVAL_LIFT", "spend_change": "-30%", "estimate": -1200, "se": 450.5}
HEADER = ["test_id", "channel", "design", "quantity", "start", "end", "geos", "spend", "spend_change", "estimate", "se"]


def saved(separator, *cells):
    row = ["t1", "TV", "Geo randomised", "interval lift", *cells]
    padding = separator * (len(HEADER) - 1)
    lines = ["Lift tests" + padding, padding, separator.join(HEADER).replace("_", " ").title(), separator.join(row)]
    return "\r\n".join(lines).encode("cp1252")


@pytest.mark.parametrize(
    ("currency", "source"),
    [
        ("EUR", saved(";", "05.01.2026", "15.02.2026", "NA", "200.000 €", "-30%", "-1.200 €", "450,5")),
        ("EUR", saved(";", "05/01/2026", "15/02/2026", "NA", "200\xa0000,00 €", "-30\xa0%", "-1\xa0200", "450,5")),
        ("USD", saved(",", "1/5/2026", "2/15/2026", "NA", '"$200,000 "', "-30%", '"(1,200)"', "450.5")),
        (
            "USD",
            workbook(
                {"I3": "0%", "J3": "#,##0_);(#,##0)"},
                Tests=[
                    ["Lift tests"],
                    HEADER,
                    [
                        *("t1", "tv", "geo_randomized", "INTERVAL_LIFT", date(2026, 1, 5), date(2026, 2, 15)),
                        *("NA", 200_000, -0.3, -1200, 450.5),
                    ],
                ],
            ),
        ),
    ],
    ids=["Germany", "France", "US", "workbook"],
)
def test_sheets_as_excel_saves_them(currency, source):
    test = one(source, replace(REGIONAL, currency=currency))
    assert test == one(table(CUT | {"geos": "NA"}), REGIONAL)
    assert (test.arms[0].geos, test.arms[0].spend_change_share, test.arms[0].estimate) == (("NA",), -0.3, -1200)


def test_a_date_that_could_be_either_way_round_is_asked_about():
    source = table({"start": "02/03/2026", "end": "04/05/2026"})
    with pytest.raises(Ambiguous, match="date_order=dmy"):
        read(source)
    assert one(source, date_order="dmy").start == date(2026, 3, 2)


@pytest.mark.parametrize(
    ("change", "column", "message"),
    [
        ({"se": 0}, "se", "above zero"),
        ({"end": "2025-12-27"}, "end", "before the start"),
        ({"estimate": "about forty"}, "estimate", "not a number"),
        ({"channel": "serch"}, "channel", "Did you mean 'search'"),
        ({"geos": "NA|nrth"}, "geos", "Did you mean 'north'"),
        ({"geos": "north", "control_geos": "north"}, "control_geos", "both tested and a control"),
        ({"design": "geo random"}, "design", "Did you mean 'geo_randomized'"),
        ({"cooldown_days": 1.5}, "cooldown_days", "whole number"),
        ({"ci_low": 1, "ci_high": 2, "ci_level": 0.9}, "estimate", "outside its own interval"),
        ({"ci_low": 4e5, "ci_high": 2e5, "ci_level": 0.9}, "ci_low", "below its upper"),
        ({"ci_low": 2e5, "ci_high": 4e5, "ci_level": 0.05}, "ci_level", "above 50%"),
        ({"p_value": 5}, "p_value", "between 0 and 1"),
        ({"spend": 0}, "spend", "business as usual"),
        ({"spend": -5}, "spend", "belongs in spend_change"),
        ({"spend_change": "-30%"}, "spend_change", "measures INTERVAL_LIFT"),
        (CUT | {"spend_change": -0.3}, "spend_change", "Write -30%"),
        (CUT | {"spend_change": -30}, "spend_change", "Write -30%"),
        (CUT | {"spend_change": -250_000}, "spend_change", "more than the usual spend"),
        (CUT | {"spend": "€200000", "spend_change": "-£5000"}, "spend", "mixes currencies"),
        ({"estimate": "5%", "baseline": 1e6}, "se", "both be percentages"),
        ({"geo_share": 25}, "geo_share", "at most 1"),
        ({"se_widening": 0.5}, "se_widening", "at least 1"),
        ({"test_id": "t0", "estimate": 1}, "test_id", "row 2 has this id too"),
        ({"test_id": "t0", "arm": "b", "cooldown_days": 7}, "cooldown_days", "arms of a test share"),
    ],
)
def test_a_bad_row_is_named_with_its_column(change, column, message):
    (problem,) = read(table({"test_id": "t0"}, change), REGIONAL).problems
    assert (problem.row, problem.column) == (3, column)
    assert message in problem.message


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"spend": None}, "spend"),
        ({"se": None}, "se"),
        ({"se": None, "p_value": 0}, "se"),
        ({"se": None, "ci_low": 2e5, "ci_high": 4e5}, "ci_level"),
        ({"quantity": "INTERVAL_LIFT"}, "spend_change"),
        ({"estimate": "5%", "se": "1%"}, "baseline"),
        ({"start": None}, "start"),
    ],
)
def test_what_is_lacking_is_asked_for(change, field):
    assert asked(table(change)) == {field}
    assert read(table(change)).tests == ()


def test_spend_is_asked_only_of_the_row_that_needs_it():
    inside = {"test_id": "t0", "start": "2025-01-06", "end": "2025-02-02", "spend": None}
    source = table(inside, {"spend": None})
    assert "set spend@3=" in str(read(source).faults()[0])
    assert [test.arms[0].spend for test in sound(source, **{"spend@3": 5000})] == [None, 5000]


def test_a_setting_is_never_ignored_in_silence():
    with pytest.raises(InputError, match="would be ignored"):
        read(table({}), spend=5)
    with pytest.raises(InputError, match="Did you mean 'cooldown_days'"):
        read(table({}), cooldown=5)
    with pytest.raises(InputError, match="row 9"):
        read(table({}), **{"spend@9": 5})


@pytest.mark.parametrize(
    ("change", "se"),
    [
        ({"ci_low": 2e5, "ci_high": 4e5, "ci_level": "90%"}, 1e5 / stats.norm.ppf(0.95)),
        ({"ci_low": 2e5, "ci_high": 4e5, "ci_level": 95, "df": 6}, 1e5 / stats.t.ppf(0.975, 6)),
        ({"ci_low": 2e5, "ci_high": "Inf", "ci_level": 0.9}, 1e5 / stats.norm.ppf(0.9)),
        ({"p_value": 0.03}, 3e5 / stats.norm.isf(0.015)),
        ({"p_value": "<0.001"}, 3e5 / stats.norm.isf(0.0005)),
    ],
)
def test_a_derived_error_is_labelled(change, se):
    test = one(table(change | {"se": None}))
    assert test.arms[0].se == pytest.approx(se)
    assert codes(test) == ["SE_DERIVED"]


def test_an_interval_and_a_p_value_that_disagree_give_the_wider_error_and_say_so():
    figures = {"estimate": 4667, "se": None, "ci_low": -2451, "ci_high": 11350, "ci_level": 0.9, "p_value": 0.012}
    test = one(table(figures))
    assert round(test.arms[0].se) == 4195
    assert "4,195 by the interval and 1,858 by the p-value" in test.notes[-1].text
    assert one(table(figures | {"p_value": 0.5})).arms[0].se == pytest.approx(4667 / stats.norm.isf(0.25))


def test_sources_that_differ_by_rounding_keep_the_stated_error():
    test = one(table({"ci_low": 182_000, "ci_high": 418_000, "ci_level": 0.95}))
    assert (test.arms[0].se, test.notes) == (60_000, ())


def test_names_take_the_models_spelling():
    test = one(table({"channel": "TV + Paid_Social", "geos": "North|Portland, OR", "control_geos": "NA"}), REGIONAL)
    assert (test.channels, test.geos) == (("tv", "paid social"), ("north", "Portland, OR"))
    assert one(table({"geos": "north, NA"}), REGIONAL).geos == ("north", "NA")


def test_numbered_geos_are_not_run_together():
    assert one(table({"geos": "1,2"}), replace(NATIONAL, geos=("1", "2", "12"))).geos == ("1", "2")


def test_what_a_heading_says_about_its_figures_is_not_dropped():
    def under(heading, column):
        return read(table({}).replace(column.encode(), heading.encode()), **{f"column.{column}": heading})

    assert "says percent" in under("Estimate (%)", "estimate").problems[0].message
    assert "thousands or millions" in under("Spend ($k)", "spend").problems[0].message
    assert under("Spend (€)", "spend").tests[0].currency == "EUR"


def test_a_registered_alias_and_a_category_admit_other_channels():
    assert one(table({"channel": "sea"}), registry=Registry((Alias("channel", "SEA", "search"),))).channels == ("SEA",)
    assert one(table({"channel": "ctv", "category": "video"}), replace(NATIONAL, categories={"tv": "video"})).category


def test_another_currency_is_kept_not_dropped():
    test = one(table({"spend": "200000 €", "estimate": "300000 €"}))
    assert (test.currency, test.unit) == ("EUR", "EUR")
    assert asked(table({"spend": "$200000"}), replace(NATIONAL, currency="EUR")) == {"currency"}


def test_rows_that_share_an_id_are_arms_and_an_exact_repeat_counts_once():
    cut, boost = CUT | {"arm": "cut"}, CUT | {"arm": "boost", "spend_change": "+30%", "estimate": 900}
    assert [arm.spend_change_share for arm in one(table(cut, boost, cut)).arms] == [-0.3, 0.3]


def test_a_column_that_looks_like_ours_is_not_dropped_in_silence():
    source = table({"Cool-down": 14, "Owner": "growth"})
    assert read(source).unconfirmed == {"cooldown_days": "Cool-down"}
    assert one(source, **{"column.cooldown_days": "Cool-down"}).cooldown_days == 14
    assert one(source, **{"column.cooldown_days": ""}).cooldown_days == 0


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(["csv", "xlsx"]),
    st.sampled_from(["=t1", "007", "1.10", "a,b;c", "NA", "Ünï"]),
    st.floats(-1e9, 1e9).filter(lambda estimate: abs(estimate) > 1e-9),
    st.floats(1e-3, 1e9),
    st.floats(-1, 3).filter(lambda share: abs(share) > 1e-3),
)
def test_exported_tests_import_unchanged(kind, test_id, estimate, se, share):
    test = one(table(CUT | {"geos": "NA|Portland, OR", "basis": "per_week", "df": 8}), REGIONAL)
    if kind == "xlsx":  # a workbook keeps 16 digits
        estimate, se = float(f"{estimate:.15g}"), float(f"{se:.15g}")
    arm = replace(test.arms[0], estimate=estimate, se=se, spend_change_share=share)
    test = replace(test, test_id=test_id, arms=(arm,))
    assert one(write_tests(kind, [(test, "waiting")]), REGIONAL) == test


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_template_holds_no_test_of_its_own(kind):
    with pytest.raises(InputError, match="no rows under its header"):
        read(write_template(kind, REGIONAL))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.sampled_from(COLUMNS),
        st.sampled_from(
            ["", "0", "-1", "1", "1e-320", "1e17", "99%", "Inf", "NA", "|", "+", "<", "9999-12-31", "go_dark"]
        ),
        max_size=4,
    )
)
def test_any_row_gives_a_usable_test_or_a_fault(change):
    reading = read(table(change))
    assert bool(reading.tests) != bool(reading.faults())
    assert all(1e-100 < arm.se < 1e100 for test in reading.tests for arm in test.arms)


GERMAN = (
    "test_id;channel;design;quantity;start;end;estimate;se\n"
    "1.1;tv;geo_randomized;CONTRIBUTION;05.01.2026;15.02.2026;300.000;60.000"
)


def test_an_id_that_looks_like_a_number_does_not_settle_the_decimal_mark():
    (arm,) = one(GERMAN, spend="200.000").arms
    assert (arm.estimate, arm.se, arm.spend) == (300_000, 60_000, 200_000)


@pytest.mark.parametrize(("source", "spend"), [(GERMAN, "200,000"), (table({"spend": None}), "200.000")])
def test_a_typed_spend_is_not_shrunk_by_the_files_decimal_mark(source, spend):
    (fault,) = read(source, spend=spend).faults()
    assert "200000 or 200?" in fault.message


def test_a_fault_names_the_file_that_it_is_in(tmp_path):
    (tmp_path / "results.csv").write_bytes(table({"se": 0}))
    assert str(read(tmp_path / "results.csv").faults()[0]).startswith("results.csv, row 2, column se")
