import json
from datetime import date
from pathlib import Path

import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.core.errors import InputError
from calibration.formats.sheets.choices import Ambiguous
from tests.formats.tests.reading import FLIGHT, NATIONAL, REGIONAL, asked, codes, one, read, sound

FILES = Path(__file__).parent / "files"
ROBYN = """"","channel","liftStartDate","liftEndDate","liftAbs","spend","confidence","metric","calibration_scope"
"1","tv",2025-05-01,2025-06-10,40000,21000,0.85,"sales_amount","immediate"
"2","tv+search",2025-07-01,2025-07-01,9000,0,0.99,"sales_amount","total"
"""
GEOLIFT = """#> GeoLift Results Summary
#> * Average ATT: -22666.667
#> * Percent Lift: -11.2%
#> * Incremental Y: -3400000
#> * P-value: 0
#> * 90% Confidence Interval: (-4222426.813, -2577573.187)
#> * L2 Imbalance: 909.489
"""
GEOX_LIFT = {
    "point_estimate": 3.4e6,
    "lower_bound": 2577573.187,
    "upper_bound": 4222426.813,
    "standard_deviation": 5e5,
    "p_value": 0.0,
}
GEOX = json.dumps({"results": {"cell_1": {"lift": GEOX_LIFT, "percent_lift": {"point_estimate": 0.11}, "icpd": None}}})
GO_DARK = FLIGHT | {"treatment": "go_dark", "spend": 2e6, "geos": "all"}


def figures(test):
    return test.quantity, pytest.approx(test.arms[0].estimate), pytest.approx(test.arms[0].se, rel=1e-5)


def test_robyns_confidence_is_one_minus_p():
    assert asked(ROBYN) == {"design"}
    first, second = sound(ROBYN, design="geo_randomized")
    assert (first.test_id, first.arms[0].spend, round(first.arms[0].se)) == ("tv-2025-05-01", 21000, 27787)
    assert "SE_DERIVED" in codes(first)
    assert (second.channels, second.flight_days, second.arms[0].spend) == (("tv", "search"), 1, None)
    assert "EARLIER_CARRYOVER" in set(codes(second)) - set(codes(first))


def test_metas_confidence_is_not_one_minus_p():
    cell = {"cell_id": "7", "spend": 26000, "conversions_incremental": -160, "conversions_confidence": 0.69}
    dates = {"start_time": "2026-01-05T08:00:00+0000", "end_time": "2026-02-01T08:00:00+0000"}

    def study(**more):
        objectives = {"data": [{"results": [json.dumps(cell | more)]}]}
        return json.dumps(dates | {"observation_end_time": "2026-02-08T08:00:00+0000", "objectives": objectives})

    assert asked(study()) == {"channel", "se"}
    full = study(conversions_incremental_lower=-3460, conversions_incremental_upper=3140, conversions_raw_pValue=0.13)
    assert asked(full, channel="tv") == {"ci_level"}
    test = one(full, channel="tv", ci_level="90%")
    assert figures(test) == ("CONTRIBUTION", -160, 3300 / stats.norm.ppf(0.95))
    assert (test.design, test.outcome, test.end, test.cooldown_days) == (
        *("user_randomized", "conversions"),
        *(date(2026, 2, 1), 7),
    )


def test_pymc_marketings_figures_are_for_one_period():
    source = "channel,x,delta_x,delta_y,sigma\ntv,10000,-3000,-4000,1000"
    assert asked(source) == {"design", "start", "end"}
    test = one(source, design="geo_randomized", **FLIGHT)
    assert (test.basis, test.arms[0].spend, test.arms[0].spend_change) == ("per_period", 60_000, -18_000)
    assert figures(test) == ("INTERVAL_LIFT", -4000, 1000)


def test_causalpys_lift_table_is_asked_for_its_basis():
    source = "channel,geo,x,delta_x,delta_y,sigma\ntv,NA,0,500,900,100\ntv,north,0,500,700,100"
    given = FLIGHT | {"design": "quasi_experiment"}
    assert asked(source, REGIONAL, **given) == {"basis"}
    tests = sound(source, REGIONAL, basis="total", **given)
    assert [(test.geos, test.arms[0].spend_change) for test in tests] == [(("NA",), 500), (("north",), 500)]


def test_geolift_is_asked_for_all_that_it_lacks():
    assert asked(GEOLIFT) == {"channel", "start", "end", "geos", "treatment"}
    assert asked(GEOLIFT, quantity="CONTRIBUTION", geos="all", **FLIGHT) == {"spend", "treatment"}
    assert asked(GEOLIFT.replace("90% Confidence", ""), **GO_DARK) == {"se"}


def test_geolifts_and_geoxs_signs_agree():
    assert figures(one(GEOLIFT, **GO_DARK)) == figures(one(GEOX, **GO_DARK)) == ("CONTRIBUTION", 3.4e6, 5e5)
    cut = GO_DARK | {"treatment": "change", "spend_change": "-50%"}
    assert figures(one(GEOLIFT, **cut)) == figures(one(GEOX, **cut)) == ("INTERVAL_LIFT", -3.4e6, 5e5)
    assert one(GEOX, **cut | {"spend_change": "+50%"}).arms[0].estimate == 3.4e6


@pytest.mark.parametrize(
    "source",
    [
        "AnalysisResult(results={{'cell_1': AnalysisMetrics(lift=Estimate({}), percent_lift=Estimate({}), "
        "icpd=None)}})".format(
            ", ".join(f"{name}=np.float64({value})" for name, value in GEOX_LIFT.items()),
            ", ".join(f"{name}=0.1" for name in GEOX_LIFT),
        ),
        f"metric,{','.join(GEOX_LIFT)}\npercent_lift,.1,0,.2,.05,0\nlift,{','.join(map(str, GEOX_LIFT.values()))}",
    ],
    ids=["printed", "table"],
)
def test_geox_in_its_other_shapes(source):
    assert one(source, **GO_DARK) == one(GEOX, **GO_DARK)


def test_geoxs_last_day_may_include_a_cool_down_and_its_usual_spend_is_not_ours():
    cell = {"lift": GEOX_LIFT, "icpd": {"point_estimate": 1.7}, "descriptive_metrics": {"estimated_bau_spend": 9e6}}
    config = {"analysis_start_date": "2026-01-05 00:00:00", "analysis_end_date": "2026-03-01 00:00:00"}
    source = json.dumps({"results": {"a": cell}, "analysis_config": config})
    given = {"channel": "tv", "geos": "all", "treatment": "go_dark"}
    assert asked(source, **given) == {"end"}
    test = one(source, end="2026-02-15", **given)
    assert (test.cooldown_days, test.arms[0].spend) == (14, pytest.approx(2e6))


IMPACT_PRINTED = """Posterior Inference {Causal Impact}
                          Average            Cumulative
Actual                    125.0              3750.0
Prediction (s.d.)         120.0 (0.3)        3600.0 (10.0)
95% CI                    [119.3, 120.7]     [3580.4, 3619.6]

Absolute effect (s.d.)    5.0 (0.3)          150.0 (10.0)
95% CI                    [4.3, 5.7]         [130.4, 169.6]
"""
IMPACT_PYTHON = (
    ",average,cumulative\nactual,125,3750\nabs_effect,5,150\nabs_effect_lower,4.3,130.4\nabs_effect_upper,5.7,169.6"
)
IMPACT_R = (
    ",Actual,AbsEffect,AbsEffect.lower,AbsEffect.upper,AbsEffect.sd,alpha,p\n"
    "Average,125,5,4.3,5.7,0.3,0.05,0.001\nCumulative,3750,150,130.4,169.6,10,0.05,0.001"
)
CAUSALPY = ",mean,median,hdi_lower,hdi_upper,p_gt_0\naverage,5,5,4.3,5.7,0.99\ncumulative,150,150,130.4,169.6,0.99"


@pytest.mark.parametrize(
    ("source", "states_level"), [(IMPACT_PRINTED, True), (IMPACT_PYTHON, False), (IMPACT_R, True), (CAUSALPY, False)]
)
def test_time_series_summaries_give_their_cumulative_effect(source, states_level):
    given = GO_DARK | {"treatment": "holdback", "design": "quasi_experiment"}
    assert asked(source, **given) == (set() if states_level else {"ci_level"})
    test = one(source, **given, **({} if states_level else {"ci_level": 0.95}))
    assert (test.arms[0].estimate, test.arms[0].se) == (150, pytest.approx(10, rel=1e-4))


def test_google_is_asked_which_result_and_what_its_bounds_cover():
    value = {"": 5000, "P90LowerBound": 3000, "P90UpperBound": 7000, "PerCost": 2.5}
    metrics = {f"incrementalConversionValue{suffix}": figure for suffix, figure in value.items()}
    metrics |= {"incrementalConversions": 80, "incrementalConversionsPValue": 0.02}
    source = json.dumps({"results": [{"metrics": metrics}]})
    with pytest.raises(Ambiguous, match="metric=conversion_value"):
        read(source)
    given = FLIGHT | {"metric": "conversion_value", "design": "user_randomized"}
    assert asked(source, **given) == {"ci_level"}
    test = one(source, ci_level=0.8, **given)
    assert (test.arms[0].spend, figures(test)) == (2000, ("CONTRIBUTION", 5000, 2000 / stats.norm.ppf(0.9)))


DIFF_DIFF = FLIGHT | {"treatment": "holdback", "spend": 150_000}


def test_a_diff_diff_average_times_its_scale_is_its_total():
    simple, total = FILES / "diff_diff_simple.csv", FILES / "diff_diff_total.csv"
    assert asked(simple, **DIFF_DIFF) == {"scale"}
    assert figures(one(simple, scale=76, **DIFF_DIFF)) == ("CONTRIBUTION", 332821.1572, 35402.7506)
    assert figures(one(total, **DIFF_DIFF)) == ("CONTRIBUTION", 332821.1572, 35402.7506)
    assert "takes no scale" in read(total, scale=76, **DIFF_DIFF).problems[0].message
    assert "ImputationDiD" in read(simple, scale="auto", **DIFF_DIFF).problems[0].message
    automatic = one(simple, scale="auto", estimator="TwoStageDiD", **DIFF_DIFF)
    assert automatic.arms[0].estimate == pytest.approx(30 * 4379.225753)


def test_each_diff_diff_cohort_is_a_test():
    given = DIFF_DIFF | {"scale": "40|24|12", "spend": "80000|46000|24000"}
    places = {f"geos@{row}": geo for row, geo in enumerate("abc", 2)}
    tests = sound(FILES / "diff_diff_group.csv", replace(REGIONAL, geos=tuple("abc")), **given, **places)
    assert [test.arms[0].estimate for test in tests] == pytest.approx([195300.4089, 100244.0, 37276.7483])
    assert [test.arms[0].spend for test in tests] == [80000, 46000, 24000]
    assert len({test.test_id for test in tests}) == 3


def test_a_setting_cannot_turn_or_rescale_a_figure_whose_meaning_the_tool_fixes():
    assert sound(ROBYN, design="geo_randomized", treatment="go_dark")[0].arms[0].estimate == 40_000
    assert "holds a lift" in read(ROBYN, design="geo_randomized", quantity="ROAS").problems[0].message
    with pytest.raises(InputError, match="takes a scale"):
        read(ROBYN, scale=76)


def test_any_other_sheet_is_asked_for_its_basis_and_sign():
    sheet = "Uplift,se\n-300,60"
    given = FLIGHT | {"column.estimate": "Uplift", "design": "geo_randomized", "quantity": "CONTRIBUTION", "spend": 200}
    assert asked(sheet, **given) == {"basis", "treatment"}
    assert one(sheet, basis="total", treatment="go_dark", **given).arms[0].estimate == 300


def test_a_cool_down_keeps_the_return_that_a_lift_table_states():
    source = "channel,x,delta_x,delta_y,sigma\ntv,10000,-3000,-4000,1000"
    test = one(source, design="geo_randomized", cooldown_days=14, **FLIGHT)
    assert (test.basis, test.arms[0].spend_change) == ("total", -18_000)
    assert figures(test) == ("INTERVAL_LIFT", -24_000, 6_000)


def printed_geolift(lift, markets=("NORTH", "PORTLAND, OR"), chance="4.55", sides="TWO-SIDED"):
    lines = ["Test results for 6 treatment periods, from time-stamp 91 to 96 for test markets:"]
    lines += [f"{number} {market}" for number, market in enumerate(markets, 1)]
    lines += ["#####     Test Statistics    #####", "Percent Lift: 3.1%", "", f"Incremental Y: {lift}", ""]
    lines += [f"The results are significant at a 95% level. ({sides} LIFT TEST)", f"There is a {chance}% chance of"]
    return "".join(f"#> {line}\n" for line in lines)


HOLDBACK = FLIGHT | {"treatment": "holdback", "spend": 5000}


def test_geolifts_printed_result_names_its_markets_and_its_p_value():
    test = one(printed_geolift(9000), REGIONAL, **HOLDBACK)
    assert (test.geos, figures(test)) == (("north", "Portland, OR"), ("CONTRIBUTION", 9000, 4499.994))
    assert one(printed_geolift(9000), REGIONAL, geos="NA", **HOLDBACK).geos == ("NA",)


def test_a_one_sided_p_value_is_one_tail():
    source = printed_geolift(9000, chance="2.275", sides="ONE-SIDED POSITIVE")
    assert one(source, **HOLDBACK).arms[0].se == pytest.approx(9000 / stats.norm.isf(0.02275))


def test_a_result_pasted_with_its_summary_is_one_test_and_cells_are_several():
    summary = "* Percent Lift: 3.1%\n* Incremental Y: 9000\n* P-value: 0.05\n* 90% Confidence Interval: (800, 17200)\n"
    first, second = sound(printed_geolift(9000) + summary + printed_geolift(600, ["NA"]), REGIONAL, **HOLDBACK)
    assert (first.geos, second.geos) == (("north", "Portland, OR"), ("NA",))
    assert first.arms[0].se == pytest.approx(8200 / stats.norm.ppf(0.95))


def test_an_interval_with_thousands_marks_is_never_split_at_them():
    source = "Percent Lift: 1%\nIncremental Y: 120\n90% Confidence Interval: (-1,200, 1,440)"
    assert asked(source, geos="all", **HOLDBACK) == {"se"}


def test_a_p_value_at_its_floor_does_not_widen_the_error():
    """Both tools count draws, so a lift of seven standard errors still has a p of a thousandth or two."""
    assert figures(one(GEOX.replace('"p_value": 0.0', f'"p_value": {1 / 501}'), **GO_DARK))[2] == 5e5
    port = ",abs_effect,abs_effect_lower,abs_effect_upper,abs_effect_sd,p_value,alpha\n"
    port += "average,5,4.3,5.7,0.3,0.001,0.05\ncumulative,150,130.4,169.6,10,0.001,0.05"
    assert one(port, design="quasi_experiment", **GO_DARK).arms[0].se == 10


@pytest.mark.parametrize("geos", [["north", "NA"], "{'north', 'NA'}"])
def test_geox_names_each_cells_geos(geos):
    config = {"design": {"designs": {"cell_1": {"treatment_geos": geos}}}}
    document = json.dumps(json.loads(GEOX) | {"analysis_config": config})
    printed = (
        "AnalysisResult(results={'cell_1': AnalysisMetrics(lift=Estimate(point_estimate=9, standard_deviation=2))}, "
        "analysis_config=AnalysisConfig(design=Design(designs={'cell_1': PerCellDesign(treatment_geos={'north', 'NA'}, "
        "p_value=0.4)}, control_geos={'Portland, OR'})))"
    )
    for source in (document, printed):
        assert set(one(source, REGIONAL, **HOLDBACK).geos) == {"NA", "north"}


def test_the_causalimpact_port_that_prints_its_bounds_high_first():
    source = "Absolute Effect        5           150\n95% CI            [6, 4]    [170, 130]\n"
    test = one(source, design="quasi_experiment", geos="all", **HOLDBACK)
    assert figures(test) == ("CONTRIBUTION", 150, 20 / stats.norm.ppf(0.975))


def test_a_printed_data_frame_is_told_how_to_be_saved():
    with pytest.raises(InputError, match="to_csv"):
        read(CAUSALPY.replace(",", "   "))


def test_metas_raw_p_value_gives_no_error_and_its_objectives_are_told_apart():
    def objective(name, lift):
        cell = {"spend": 900, "conversions_incremental": lift, "conversions_raw_pValue": 0.13}
        return {"name": name, "results": [json.dumps(cell)]}

    source = json.dumps({"objectives": {"data": [objective("Baskets", 700), objective("Purchases", 90)]}})
    with pytest.raises(Ambiguous, match=r"metric=2-Purchases\.conversions"):
        read(source)
    given = FLIGHT | {"metric": "2-Purchases.conversions"}
    assert asked(source, **given) == {"se"}
    assert figures(one(source, se=30, **given)) == ("CONTRIBUTION", 90, 30)


def test_googles_stream_gives_its_dates_and_is_refused_when_broken_down():
    def stream(*more):
        dates = {"conversionLiftStartDate": "2026-01-05", "conversionLiftEndDate": "2026-02-22"}
        metrics = {"incrementalConversions": 80, "incrementalConversionsPValue": 0.02, "costMicros": "4000000000"}
        return json.dumps([{"results": [{"metrics": metrics, "segments": dates | each} for each in more]}])

    given = {"channel": "tv", "design": "user_randomized"}
    assert asked(stream({}), **given) == {"end"}
    test = one(stream({}), end="2026-02-15", **given)
    assert (test.start, test.cooldown_days, test.arms[0].spend) == (date(2026, 1, 5), 7, 4000)
    with pytest.raises(InputError, match="parts of one study"):
        read(stream({"ageRange": "AGE_RANGE_18_24"}, {"ageRange": "AGE_RANGE_25_34"}))


def test_a_lift_table_never_stands_for_a_whole_geo_model_unasked():
    source = "channel,area,x,delta_x,delta_y,sigma\ntv,north,1000,-300,-400,100"
    assert asked(source, REGIONAL, design="geo_randomized", **FLIGHT) == {"geos"}


def test_two_of_causalpys_tables_in_one_are_still_asked_for_their_basis():
    rows = [
        f"{channel},{geo},0,{spend},900,100" for channel, spend in (("tv", 5), ("search", 7)) for geo in ("NA", "north")
    ]
    source = "\n".join(["channel,geo,x,delta_x,delta_y,sigma", *rows])
    assert asked(source, REGIONAL, design="quasi_experiment", start="2026-01-05", end="2026-02-15") == {"basis"}


def test_an_effect_that_r_rounded_to_its_bound_is_told_to_print_more_digits():
    source = "Absolute effect (s.d.)  4e+04 (1e+03)  1.2e+06 (3e+04)\n95% CI  [3.8e+04, 4.2e+04]  [1.1e+06, 1.2e+06]"
    assert "digits" in read(source, design="quasi_experiment", **GO_DARK).problems[0].message


def test_a_lift_table_is_asked_for_money_where_the_model_reads_impressions():
    source = "channel,x,delta_x,delta_y,sigma\ntv,2000000,-600000,-4000,1000"
    facts, given = replace(NATIONAL, in_impressions=("tv",)), FLIGHT | {"design": "geo_randomized", "cooldown_days": 14}
    assert asked(source, facts, **given) == {"spend", "spend_change"}
    (test,) = sound(source, facts, spend=60_000, spend_change=-18_000, **given)
    assert (test.arms[0].spend, test.arms[0].spend_change) == (60_000, -18_000)
    assert figures(test) == ("INTERVAL_LIFT", -24_000, 6_000)
