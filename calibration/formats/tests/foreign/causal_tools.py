"""The summaries of CausalImpact and CausalPy, and diff-diff's aggregations. Their lift is treated minus control."""

import re

from calibration.core.errors import InputError
from calibration.core.roi_prior import Aggregation, scales_of
from calibration.formats.sheets.cells import key_of
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import Answers
from calibration.formats.tests.foreign.common import ask_for_geos, ask_what_was_done, rows_labelled, sheet_from
from calibration.formats.tests.rows import Row, Table, locate

CAUSAL_IMPACT = "CausalImpact summary"
_FIGURE = r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_BOUND = r"[-+]?\d[\d.]*(?:,\d[\d.]*)*?(?:[eE][-+]?\d+)?"
# Each line gives the average, then the cumulative figure.
PRINTED_EFFECT = re.compile(
    rf"Absolute effect \(s\.d\.\)[^(\n]*\([^)\n]*\)[ \t]*(?P<estimate>{_FIGURE}) *\( *(?P<se>{_FIGURE})\)[^\n]*\n"
    rf"[#>\s]*(?P<ci_level>\d[\d.]*%) +CI[^\]\n]*\][ \t]*\[ *(?P<ci_low>{_BOUND}), *(?P<ci_high>{_FIGURE})\]"
)
# The port called causalimpact prints no s.d., and the effect's bounds in either order.
BARE_EFFECT = re.compile(
    rf"Absolute Effect +{_FIGURE} +(?P<estimate>{_FIGURE})[ \t]*\n"
    rf"[#>\s]*(?P<ci_level>\d[\d.]*%) +CI[^\]\n]*\][ \t]*\[ *(?P<ci_low>-?\d+), *(?P<ci_high>-?\d+)\]"
)
IMPACT_ROWS = {"estimate": "abs_effect", "ci_low": "abs_effect_lower", "ci_high": "abs_effect_upper"}


def _from_time_series(row: Row) -> None:
    if (alpha := row.value("alpha")) is not None:
        row.default("ci_level", 1 - alpha)
    row.need("design", "It is a quasi-experiment only if the forecast rests on untreated control series.")
    ask_what_was_done(row)
    ask_for_geos(row)


def causal_impact_printed(text: str, name: str, answers: Answers) -> Table | None:
    records = [match.groupdict() for match in PRINTED_EFFECT.finditer(text)]
    for match in BARE_EFFECT.finditer(text):
        low, high = sorted(match.group("ci_low", "ci_high"), key=float)
        records.append(match.groupdict() | {"ci_low": low, "ci_high": high})
    if not records:
        return None
    sheet = sheet_from(records, name, answers)
    return Table(CAUSAL_IMPACT, sheet, locate(sheet), _from_printed_impact)


def _from_printed_impact(row: Row) -> None:
    if "e+" in row.text("estimate"):
        rounded = f"R rounded the effect to {row.text('estimate')}. For more digits: summary(impact, digits = 8)."
        if row.value("estimate") in (row.value("ci_low"), row.value("ci_high")):
            row.refuse("estimate", rounded)
        row.note("READ_AS", rounded)
    _from_time_series(row)


def causal_impact(sheet: Sheet, answers: Answers) -> Table | None:
    """The Python ports give a row to each figure, and R gives it a column."""
    if sheet.find("cumulative") and rows_labelled(sheet, "abs_effect"):
        places = {name: rows_labelled(sheet, label) for name, label in IMPACT_ROWS.items()}
        cells = {name: (sheet.cell(rows[0], "cumulative"), rows[0]) for name, rows in places.items() if rows}
        numbers = {name: sheet.number(cell, index, "cumulative") for name, (cell, index) in cells.items()}
        single = sheet_from([{name: number and number.value for name, number in numbers.items()}], sheet.name, answers)
        return Table(CAUSAL_IMPACT, single, locate(single), _from_time_series)
    if sheet.find("AbsEffect") and sheet.find("AbsEffect.lower"):
        # Its p is one tail's share of the draws, which cannot fall below one over their number.
        columns = locate(sheet, se="AbsEffect.sd", alpha="alpha", p_value=(), **IMPACT_ROWS)
        return Table(CAUSAL_IMPACT, sheet, columns, _from_time_series, _cumulative_rows(sheet))
    return None


def causalpy(sheet: Sheet, answers: Answers) -> Table | None:
    if not (sheet.find("mean") and sheet.find("hdi_lower", "ci_lower") and sheet.find("hdi_upper", "ci_upper")):
        return None
    if not (sheet.find("hdi_lower") or rows_labelled(sheet, "cumulative")):
        return None
    columns = locate(sheet, estimate="mean", ci_low=("hdi_lower", "ci_lower"), ci_high=("hdi_upper", "ci_upper"))
    remarks = ("p_gt_0 is a posterior probability, not a p-value, and is not used.",) if sheet.find("p_gt_0") else ()
    return Table("CausalPy effect summary", sheet, columns, _from_time_series, _cumulative_rows(sheet), remarks)


def _cumulative_rows(sheet: Sheet) -> list[int]:
    if rows := rows_labelled(sheet, "cumulative"):
        return rows
    raise InputError(sheet.problem("no row is labelled cumulative. Save the summary with its row names and that row."))


def diff_diff(sheet: Sheet, answers: Answers) -> Table | None:
    if not all(map(sheet.find, ("level", "att", "se"))):
        return None
    # The p-value restates se, and is not scaled with it.
    columns = locate(sheet, level="level", estimate="att", n="n", label="label", p_value=())
    remarks = []
    if len(sheet) > 1:
        remarks.append("Cohorts of one fit share controls, yet count as independent tests. Widening allows for that.")
        if "|" not in answers.everywhere.get("spend", "|"):
            remarks.append("The one spend given counts for each cohort. If it is their total, give each its own.")
    else:
        columns.pop("label", None)
    return Table("diff-diff aggregation", sheet, columns, _from_diff_diff, remarks=tuple(remarks), takes_scale=True)


def _from_diff_diff(row: Row) -> None:
    row.default("design", "quasi_experiment")
    ask_what_was_done(row)
    if not row.alone:
        row.cells["label"] = f"cohort-{row.text('label')}" if row.has("label") else ""
        ask_for_geos(row)
    level = key_of(row.text("level"))
    if level in ("simple", "group") and not row.need("scale", "The effect is an average for one treated observation."):
        return
    scale = "auto" if row.text("scale").casefold() == "auto" else row.value("scale")
    effect, se = row.value("estimate"), row.value("se")
    if effect is None or se is None or row.problems:
        return
    try:
        aggregation = Aggregation(level, (effect,), (se,), (row.value("n") or 0,), row.text("estimator"))
        (factor,) = scales_of(aggregation, scale)
    except InputError as error:
        row.refuse("scale" if row.has("scale") else "level", str(error))
        return
    row.cells |= {"estimate": effect * factor, "se": se * factor}
    if scale is not None:
        assumed = " That assumes an additive outcome, an unweighted fit and no missing effects." * (scale == "auto")
        row.note("READ_AS", f"The average effect and its error are multiplied by a scale of {factor:,.10g}.{assumed}")
