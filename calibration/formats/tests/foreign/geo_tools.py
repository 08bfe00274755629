"""GeoLift's printed summary, and Meridian GeoX's figures as printed, as JSON or as a table."""

import re
from itertools import pairwise
from typing import Any

from calibration.core.errors import InputError
from calibration.formats.sheets.cells import key_of
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import Answers
from calibration.formats.tests.foreign.common import (
    NUMBER,
    as_contribution,
    ask_for_geos,
    ask_for_last_day,
    ask_what_was_done,
    rows_labelled,
    sheet_from,
)
from calibration.formats.tests.rows import Row, Table, locate

GEOLIFT_LINES = (
    re.compile(rf"Incremental (?P<metric>[^:\n]{{1,200}}): *(?P<estimate>{NUMBER})[ \t\r]*$", re.M),
    re.compile(rf"P-value: *(?P<p_value>{NUMBER})", re.I),
    re.compile(rf"There is a (?P<chance>{NUMBER}%) chance"),
    re.compile(r"\((?P<sides>ONE|TWO)-SIDED"),
    re.compile(
        rf"(?P<ci_level>\d[\d.]{{0,5}}%) Confidence Interval: *\( *(?P<ci_low>{NUMBER}), *(?P<ci_high>{NUMBER}) *\)"
    ),
)
GEOLIFT_MARKET = re.compile(r"^(?:#[#>])?[ \t]*\d+ (\S[^\n]*)$", re.M)
GEOX_ESTIMATE = re.compile(r"(?<!\w)(lift|icpd)=Estimate\(((?:[^()]|\([^()]{0,80}\)){0,600})\)")
GEOX_FIGURE = re.compile(rf"(?<!\w)(\w+)=(?:[\w.]+\()?({NUMBER})")
GEOX_CELL = re.compile(r"(?:'([^'\n]{1,80})': *)?AnalysisMetrics\(")
GEOX_GEOS = re.compile(r"'([^'\n]{1,80})': *PerCellDesign\(\s*treatment_geos=(\{[^{}]*\})")
QUOTED_NAME = re.compile(r"""(['"])(.*?)\1""")
GEOX_SETTING = re.compile(r"(analysis_(?:start|end)_date|alpha)=(?:Timestamp\(')?(\d{4}-\d\d-\d\d|0\.\d+)")


def geolift(text: str, name: str, answers: Answers) -> Table | None:
    """The printed result, its summary, or both, which then make one test. Each cell of a study has its own."""
    results: dict[tuple[str, str], dict[str, str]] = {}
    for before, block in pairwise(text.split("Percent Lift:")):
        found = (pattern.search(block) for pattern in GEOLIFT_LINES)
        record = {key: value for match in found if match for key, value in match.groupdict().items()}
        if "estimate" not in record:
            continue
        listing = before.partition("for test markets:")[2].partition("Test Statistics")[0]
        if markets := GEOLIFT_MARKET.findall(listing):
            record["markets"] = "|".join(map(str.strip, markets))
        results.setdefault((record["metric"], record["estimate"]), {}).update(record)
    if not results:
        return None
    sheet = sheet_from(list(results.values()), name, answers)
    own = {field: field for field in ("metric", "chance", "sides", "markets")}
    return Table("GeoLift summary", sheet, locate(sheet, **own), _from_geolift)


def _from_geolift(row: Row) -> None:
    row.default("design", "quasi_experiment")
    if row.text("metric") != "Y":  # GeoLift's name for any outcome
        row.default("outcome", row.text("metric"))
    if row.has("chance") and not row.is_supplied("p_value"):  # the same p-value, with two more digits
        row.cells["p_value"] = row.cells["chance"]
    if row.text("sides") == "ONE" and not row.is_supplied("p_value") and (tail := row.value("p_value")) is not None:
        row.cells["p_value"] = 2 * min(tail, 1 - tail)
        row.note("READ_AS", f"GeoLift's test is one-sided, so its p-value of {tail:g} is a single tail.")
    ask_what_was_done(row)
    ask_for_geos(row)


def geox_printed(text: str, name: str, answers: Answers) -> Table | None:
    if "lift=Estimate(" not in text:
        return None
    pieces = GEOX_CELL.split(text)
    cells = list(zip(pieces[1::2], pieces[2::2], strict=True)) or [("", text)]
    results = {
        cell or str(position): {
            metric: dict(GEOX_FIGURE.findall(figures)) for metric, figures in GEOX_ESTIMATE.findall(body)
        }
        for position, (cell, body) in enumerate(cells, 1)
    }
    designs = {cell: {"treatment_geos": geos} for cell, geos in GEOX_GEOS.findall(text)}
    settings = dict(GEOX_SETTING.findall(text)) | {"design": {"designs": designs}}
    if "ONE_SIDED" in text:
        settings["test_type"] = "ONE_SIDED"
    return geox_document({"results": results, "analysis_config": settings}, name, answers)


def geox_document(document: Any, name: str, answers: Answers) -> Table | None:
    results = document.get("results", {"": document}) if isinstance(document, dict) else None
    cells = list(results.items()) if isinstance(results, dict) else []
    if not cells or not all(isinstance(cell, dict) and isinstance(cell.get("lift"), dict) for _, cell in cells):
        return None
    config = document.get("analysis_config")
    shared = {key: value for key, value in config.items() if key != "design"} if isinstance(config, dict) else {}
    records = [
        shared
        | cell["lift"]
        | {"cell": label if len(cells) > 1 else "", "icpd": cell.get("icpd"), "treatment_geos": _treated(config, label)}
        for label, cell in cells
    ]
    return geox_table(sheet_from(records, name, answers), answers)


def _treated(config: Any, cell: str) -> Any:
    """JSON has no sets, so a cell's geos come as a list or as the set's printed form."""
    for key in ("design", "designs", cell, "treatment_geos"):
        config = config.get(key) if isinstance(config, dict) else None
    return sorted(geo for _, geo in QUOTED_NAME.findall(config)) if isinstance(config, str) else config


def geox_table(sheet: Sheet, answers: Answers) -> Table | None:
    def figure(name: str) -> tuple[str, ...]:
        return (f"lift.{name}", name)

    if not (sheet.find(*figure("point_estimate")) and sheet.find(*figure("standard_deviation"))):
        return None
    columns = locate(
        sheet,
        estimate=figure("point_estimate"),
        se=figure("standard_deviation"),
        ci_low=figure("lower_bound"),
        ci_high=figure("upper_bound"),
        p_value=(),  # a rank among placebos, which cannot fall below one over their number
        markets="treatment_geos",
        icpd="icpd.point_estimate",
        start=("start", "analysis_start_date"),
        measured_until=("measured_until", "analysis_end_date"),
        treatment=("treatment", "experiment_type"),
        label=("cell", "cell_id"),
        alpha="alpha",
        sides="test_type",
    )
    # A table may give percent_lift and icpd rows of their own, which restate the lift.
    lifts = rows_labelled(sheet, "lift")
    if not lifts and (rows_labelled(sheet, "icpd") or rows_labelled(sheet, "percent_lift")):
        raise InputError(sheet.problem("the table has no row for GeoX's lift."))
    return Table("Meridian GeoX results", sheet, columns, _from_geox, lifts or None)


def _from_geox(row: Row) -> None:
    row.default("design", "geo_randomized")
    row.default("ci_level", 1 - (row.value("alpha") or 0.1))
    if key_of(row.text("sides")).endswith(("onesided", "1")):  # these would be misread as two-sided
        row.cells |= {"ci_low": "", "ci_high": ""}
    ask_for_last_day(row)
    ask_for_geos(row)
    if not row.has("quantity"):
        row.need("treatment", "GeoX turns the sign of a cut's lift, so its meaning depends on this.")
    lift, per_unit = row.value("estimate"), row.value("icpd")
    spent = abs(lift / per_unit) if lift and per_unit else None
    if row.choice("treatment") == "change" or row.choice("quantity") == "INTERVAL_LIFT":
        if (row.value("spend_change") or 0) < 0:
            _turn_sign(row)
    elif row.has("treatment") or row.has("quantity"):
        as_contribution(row)
        if spent and not row.has("spend"):
            row.cells["spend"] = spent
            row.note("READ_AS", f"The spend, {spent:,.0f}, is GeoX's lift divided by its lift for each unit spent.")


def _turn_sign(row: Row) -> None:
    turned = {"estimate": row.value("estimate"), "ci_low": row.value("ci_high"), "ci_high": row.value("ci_low")}
    row.cells |= {name: "" if value is None else -value for name, value in turned.items()}
    row.note("SIGN_TURNED", "GeoX reports a cut's loss as a positive lift, so its sign is turned back.")
