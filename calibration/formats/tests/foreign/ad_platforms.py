"""Conversion lift results from Meta and Google Ads."""

from functools import partial
from typing import Any

from calibration.core.errors import InputError
from calibration.formats.sheets.reading import is_json
from calibration.formats.sheets.records import parse_json
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import Answers
from calibration.formats.tests.foreign.common import as_contribution, ask_for_last_day, choose_metric, sheet_from
from calibration.formats.tests.rows import Row, Table, locate

META_METRICS = {"conversions": "incremental conversions", "sales": "incremental sales"}
META_DATES = ("start_time", "end_time", "observation_end_time")
GOOGLE_METRICS = {"conversions": "incremental conversions", "conversion_value": "their value"}
GOOGLE_BREAKDOWNS = (
    *("age_range", "gender", "device", "country"),
    *("conversion_action", "conversion_action_name", "conversion_lift_conversion_category"),
)


def meta_document(document: Any, name: str, answers: Answers) -> Table | None:
    """The API's answer for an objective, or for a study with its objectives. Each result is JSON inside a string."""
    if not isinstance(document, dict):
        return None
    listing = document.get("objectives", document)
    objectives = listing.get("data", [listing]) if isinstance(listing, dict) else listing
    if not isinstance(objectives, list):
        return None
    study = {key: document[key] for key in META_DATES if key in document}
    sheets: dict[str, Sheet] = {}
    for number, objective in enumerate(objectives, 1):
        if cells := _meta_cells(objective, name):
            sheet = sheet_from([study | cell for cell in cells], name, answers)
            sheets[f"{number}-{objective.get('name') or 'objective'}"] = sheet
    return _meta_table(sheets, name, answers)


def _meta_cells(objective: Any, name: str) -> list[dict[str, Any]]:
    results = objective.get("results") if isinstance(objective, dict) else None
    if not isinstance(results, list):
        return []
    cells = [parse_json(result, name) if isinstance(result, str) and is_json(result) else result for result in results]
    return cells if all(isinstance(cell, dict) for cell in cells) else []


def meta(sheet: Sheet, answers: Answers) -> Table | None:
    return _meta_table({"": sheet}, sheet.name, answers)


def _meta_table(objectives: dict[str, Sheet], name: str, answers: Answers) -> Table | None:
    """A study's objectives count different events, such as purchases and baskets, in the same people."""
    results = {
        f"{objective}.{metric}" if len(objectives) > 1 else metric: (sheet, metric)
        for objective, sheet in objectives.items()
        for metric in META_METRICS
        if sheet.find(f"{metric}_incremental")
    }
    if not results:
        return None
    offered = {key: META_METRICS[metric] for key, (_, metric) in results.items()}
    sheet, metric = results[choose_metric(offered, name, answers)]
    columns = locate(
        sheet,
        estimate=f"{metric}_incremental",
        ci_low=f"{metric}_incremental_lower",
        ci_high=f"{metric}_incremental_upper",
        start=("start", "start_time"),
        end=("end", "end_time"),
        measured_until=("measured_until", "observation_end_time"),
        label="cell_id",
    )
    remarks = ("Meta's confidence is not 1 − p, and its raw p-value is not that of the lift. Neither is used.",)
    return Table("Meta Conversion Lift", sheet, columns, partial(_from_meta, metric=metric), remarks=remarks)


def _from_meta(row: Row, metric: str) -> None:
    row.default("design", "user_randomized")
    as_contribution(row)
    row.default("outcome", metric)
    row.need("spend", "A study covers only its own campaigns, so the model's spend cannot stand in.")


def google_stream(document: Any, name: str, answers: Answers) -> Table | None:
    """searchStream answers with a list of batches, each with its rows."""
    batches = (
        [batch.get("results") for batch in document if isinstance(batch, dict)] if isinstance(document, list) else []
    )
    rows = [row for batch in batches if isinstance(batch, list) for row in batch]
    return google(sheet_from(rows, name, answers), answers) if rows else None


def google(sheet: Sheet, answers: Answers) -> Table | None:
    def metric_column(name: str) -> tuple[str, ...]:
        return (name, f"metrics.{name}")

    offered = {
        metric: text
        for metric, text in GOOGLE_METRICS.items()
        if sheet.find(*metric_column(f"incremental_{metric}_p90_lower_bound"))
        or sheet.find(*metric_column(f"incremental_{metric}_p_value"))
    }
    if not offered:
        return None
    for breakdown in filter(None, (sheet.find(f"segments.{segment}") for segment in GOOGLE_BREAKDOWNS)):
        if len(set(sheet.texts(breakdown))) > 1:
            message = "the rows are parts of one study, and their errors cannot be added up. Query it without this."
            raise InputError(sheet.problem(message, column=breakdown))
    metric = choose_metric(offered, sheet.name, answers)
    columns = locate(
        sheet,
        estimate=metric_column(f"incremental_{metric}"),
        ci_low=metric_column(f"incremental_{metric}_p90_lower_bound"),
        ci_high=metric_column(f"incremental_{metric}_p90_upper_bound"),
        p_value=metric_column(f"incremental_{metric}_p_value"),
        spend=("spend", "cost"),
        micros=metric_column("cost_micros"),
        worth=metric_column("incremental_conversion_value"),
        iroas=metric_column("incremental_conversion_value_per_cost"),
        start=("start", "start_date", "lift_measurement_flight.start_date", "segments.conversion_lift_start_date"),
        end=("end", "end_date", "lift_measurement_flight.end_date"),
        measured_until=("measured_until", "segments.conversion_lift_end_date"),
    )
    return Table("Google Ads conversion lift", sheet, columns, partial(_from_google, metric=metric))


def _from_google(row: Row, metric: str) -> None:
    row.need("design", "Google runs lift studies on people and on geos.")
    as_contribution(row)
    row.default("outcome", metric)
    ask_for_last_day(row)
    if row.has("ci_low"):
        row.need("ci_level", "It is 90% if Google's p90 bounds are two-sided, and 80% if each is one-sided.")
    if micros := row.value("micros"):
        row.default("spend", micros / 1e6)
    worth, iroas = row.value("worth"), row.value("iroas")
    if worth and iroas and not row.has("spend"):
        row.cells["spend"] = worth / iroas
        row.note("READ_AS", f"The spend, {worth / iroas:,.0f}, is the incremental value divided by its value per cost.")
    row.need("spend", "A study covers only its own campaigns, so the model's spend cannot stand in.")
