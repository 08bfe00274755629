import json
import math
from pathlib import Path

import msgspec
import pytest
from scipy import stats

from calibration.core.errors import InputError
from calibration.core.roi_prior import Aggregation, lognormal
from calibration.formats.priors.figures import read_aggregation
from calibration.formats.sheets.reading import read_sheet
from calibration.models import LiftTest
from calibration.services import prior_exports, test_results
from calibration.simulation import simulated_model
from tests import factories
from tests.formats.tests.reading import FLIGHT, table
from tests.formats.tests.test_foreign import FILES

CASES = json.loads((Path(__file__).parent / "diff_diff_priors.json").read_text())["cases"]
LATER = {"test_id": "t2", "start": "2026-06-01", "end": "2026-07-12"}
CUT = {"quantity": "INTERVAL_LIFT", "spend_change": "-30%", "estimate": -54_000, "se": 18_000}


def add(model, *rows):
    test_results.store(model, test_results.preview(model, table(*rows)), user=None)


def moments(prior):
    return pytest.approx((prior.roi_mean, prior.roi_sd))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_prior_is_diff_diffs(case):
    inputs = dict(case["inputs"])
    if "aggregation" in inputs:
        inputs["aggregation"] = msgspec.convert(inputs["aggregation"], Aggregation)
    if "output" not in case:
        with pytest.raises(InputError):
            prior_exports.prior_from_figures("tv", **inputs)
        return
    prior, expected = msgspec.to_builtins(prior_exports.prior_from_figures("tv", **inputs)), dict(case["output"])
    assert list(prior["per_experiment"]) == [pytest.approx(each, rel=1e-12) for each in expected.pop("per_experiment")]
    assert [prior[name] for name in ("distribution", "parameter")] == [
        expected.pop("distribution"),
        expected.pop("parameter"),
    ]
    assert {name: prior[name] for name in expected} == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("mean", "sd"), [(1.8, 0.45), (0.3, 1.2), (3e-4, 1e-6)])
def test_the_lognormal_has_the_pooled_moments(mean, sd):
    mu, sigma = lognormal(mean, sd)
    distribution = stats.lognorm(sigma, scale=math.exp(mu))
    assert (distribution.mean(), distribution.std()) == pytest.approx((mean, sd))


TOTALS = {"incremental_outcome": 5.0, "incremental_outcome_se": 1.0}
SIMPLE = Aggregation("simple", (5.0,), (1.0,), (30.0,), "CallawaySantAnna")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (TOTALS | {"parameter": "roi"}, "unknown parameter"),
        (TOTALS | {"aggregation": SIMPLE, "scale": 2}, "not both"),
        (TOTALS | {"scale": 2}, "only with an aggregation"),
        ({"incremental_outcome": 5}, "together with its standard error"),
        (TOTALS | {"incremental_outcome": []}, "is empty"),
        (TOTALS | {"incremental_outcome": float("nan")}, "finite"),
        (TOTALS | {"incremental_outcome": 1e-300, "incremental_outcome_se": 1e300}, "too large or too small"),
        ({"aggregation": SIMPLE, "scale": "auto"}, "ImputationDiD or TwoStageDiD"),
        ({"aggregation": SIMPLE, "scale": -1}, "above zero"),
        ({"aggregation": SIMPLE, "scale": [1, 2]}, "2 values for 1"),
        ({"aggregation": SIMPLE, "scale": 2, "spend": [1, 2]}, "2 values for 1"),
        ({"aggregation": SIMPLE, "scale": 1e308}, "^incremental_outcome must"),
        ({"aggregation": Aggregation("event_study", (5.0,), (1.0,)), "scale": 2}, "has no total"),
    ],
)
def test_refusals(inputs, message):
    with pytest.raises(InputError, match=message):
        prior_exports.prior_from_figures("tv", **{"spend": 2.0} | inputs)


def test_a_saved_aggregation_gives_the_librarys_prior():
    cohorts = read_aggregation(FILES / "diff_diff_group.csv")
    prior = prior_exports.prior_from_figures("tv", aggregation=cohorts, scale=[40, 24, 12], spend=[8e4, 46e3, 24e3])
    assert (prior.mu, prior.sigma) == pytest.approx((0.792217326630866, 0.09749522637863665))
    assert "share controls" in prior.warnings[0]


def test_tests_on_any_basis_pool_by_their_spend(model):
    add(
        model,
        {"basis": "per_week", "estimate": 50_000, "se": 10_000},
        LATER | {"quantity": "ROAS", "estimate": 3, "se": 0.8, "spend": 1e5},
    )
    prior = prior_exports.prior_from_tests(model, "TV", se_widening=2)
    assert moments(prior) == (600_000 / 300_000, 2 * 100_000 / 300_000)
    assert prior.tests == ("t1", "t2")


def test_a_cut_counts_with_both_signs_turned_and_only_for_the_marginal_prior(model):
    add(model, CUT, LATER | CUT | {"spend_change": "-100%", "estimate": -3e5})
    assert moments(prior_exports.prior_from_tests(model, "tv", "mroi_m")) == (0.9, 0.3)
    assert moments(prior_exports.prior_from_tests(model, "tv")) == (1.5, 0.09)


def test_arms_that_share_a_control_are_not_pooled_as_independent(model):
    add(model, CUT | {"arm": "a", "geos": "x"}, CUT | {"arm": "b", "geos": "y"})
    assert moments(prior_exports.prior_from_tests(model, "tv", "mroi_m")) == (0.9, 18_000 * 3**0.5 / 120_000)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"test_id": "t2", "design": "quasi_experiment", "se": 1}, "same flight as t1"),
        (LATER | {"design": "attribution"}, "Class D"),
        (LATER | {"outcome": "installs"}, "installs"),
        (LATER | {"channel": "tv+search"}, "several channels"),
        (LATER | {"placement": "late night"}, "placement"),
        (LATER | CUT, "marginal"),
    ],
)
def test_what_is_left_out_says_why(model, change, why):
    add(model, {}, change)
    prior = prior_exports.prior_from_tests(model, "tv")
    assert moments(prior) == (1.5, 0.3)
    assert [each.test_id for each in prior.left_out if why in each.why] == ["t2"]


def test_rejected_and_withdrawn_tests_do_not_count(model):
    add(model, {}, LATER)
    model.tests.filter(test_id="t1").update(status=LiftTest.Status.REJECTED)
    test_results.withdraw(model.tests.get(test_id="t2"), "Wrong market.", user=None)
    with pytest.raises(InputError, match="t1: A lead rejected it"):
        prior_exports.prior_from_tests(model, "tv")


def test_a_test_without_spend_takes_the_models(model):
    add(model, {"start": "2024-01-08", "end": "2024-02-04", "spend": None})
    recorded = factories.small_model().model.channel("tv").spend[0, 1:5].sum()
    assert prior_exports.prior_from_tests(model, "tv").roi_mean == pytest.approx(300_000 / recorded)


def test_an_imprecise_pool_is_exported_with_a_warning(model):
    add(model, {"se": 200_000, "cooldown_days": 28})
    (warning,) = prior_exports.prior_from_tests(model, "tv").warnings
    assert "more certain" in warning


def test_pymc_marketings_table_is_per_period_and_national(model):
    add(model, CUT | {"geos": "north", "geo_share": 0.5}, LATER, {"test_id": "t3", "channel": "search", "geos": "x"})
    found = prior_exports.lift_table(model, "pymc")
    sheet = read_sheet(prior_exports.lift_table_file(found, "csv"))
    assert (6 * sheet.matrix(["x", "delta_x", "delta_y", "sigma"])).round().tolist() == [
        [400_000, -120_000, -108_000, 36_000],
        [200_000, -200_000, -300_000, 60_000],
    ]
    assert [each.test_id for each in found.left_out] == ["t3"]


def test_pymc_marketings_table_names_one_geo_in_each_row(db):
    model = factories.make_model("regional", simulated_model(geos=3, weeks=30, draws=400))
    add(model, {"geos": "region_002"}, LATER | {"geos": "region_001|region_002"})
    found = prior_exports.lift_table(model, "pymc")
    assert [(row["geo"], round(row["sigma"])) for row in found.rows] == [("region_002", 10_000)]
    assert "several geos" in found.left_out[0].why


@pytest.mark.parametrize(
    ("tool", "settings"), [("robyn", {}), ("pymc", {"start": FLIGHT["start"], "end": FLIGHT["end"]})]
)
def test_an_exported_table_imports_as_the_same_evidence(model, tool, settings):
    add(model, {"se": 150_000})
    file = prior_exports.lift_table_file(prior_exports.lift_table(model, tool), "xlsx")
    other = factories.make_model("other")
    test_results.store(other, test_results.preview(other, file, "", {"design": "geo_randomized"} | settings), user=None)
    assert moments(prior_exports.prior_from_tests(other, "tv")) == (1.5, 0.75)
