"""Tests as the tables that PyMC-Marketing and Robyn calibrate on."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from calibration.core.base import Frozen
from calibration.core.evidence import LeftOut, Movement, Unusable, movements
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.model import Mmm, Model
from calibration.core.policy import Policy
from calibration.core.record import ModelFacts

Row = dict[str, object]

LoadModel = Callable[[], Model]


class LiftTable(Frozen, frozen=True):
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    left_out: tuple[LeftOut, ...]
    warnings: tuple[str, ...]


def _national(step: Movement, arm: Arm) -> Movement:
    if arm.geo_share is None:
        raise Unusable("It is regional, and nothing gives its geos' share of the market.")
    return Movement(*(total / arm.geo_share for total in (step.spend, step.change, step.lift, step.se)))


def _media_per_spend(model: Model, test: Experiment, geo: str) -> float:
    """At the flight's own price if the rows hold it, else at the geo's, else at the market's."""
    assert isinstance(model, Mmm)
    channel = model.channel(test.channels[0])
    calendar, place = model.calendar, model.geos.index(geo) if geo else 0
    first, last = calendar.row_of(test.start), calendar.row_of(test.end)
    flight = slice(max(first, calendar.training_start), max(0, min(last + 1, calendar.training_stop)))
    for cells in (np.s_[place, flight], np.s_[place, calendar.training], np.s_[:, calendar.training]):
        if spend := channel.spend[cells].sum():
            return float(channel.media[cells].sum() / spend)
    raise Unusable("The channel has no spend.")


def _pymc_rows(test: Experiment, facts: ModelFacts, policy: Policy, load_model: LoadModel) -> list[Row]:
    if len(test.channels) > 1:
        raise Unusable("It measured several channels together, and a row names one.")
    if not facts.period_days:
        raise Unusable("The table is per period, and this model has no periods.")
    # The curve has no time in it, so the lift during the cool-down goes to the periods whose spend caused it.
    periods = test.flight_days / facts.period_days
    rows: list[Row] = []
    for arm, total in zip(test.arms, movements(test, policy), strict=True):
        if facts.geos and len(arm.geos or facts.geos) != 1:
            raise Unusable("It has one result for several geos, and a row names one.")
        if not total.change:
            raise Unusable("The channel has no spend.")
        step = total if facts.geos else _national(total, arm)
        place = {"geo": (arm.geos or facts.geos)[0]} if facts.geos else {}
        in_impressions = test.channels[0] in facts.in_impressions
        rate = _media_per_spend(load_model(), test, place.get("geo", "")) if in_impressions else 1.0
        figures = {"x": step.spend * rate, "delta_x": step.change * rate, "delta_y": step.lift, "sigma": step.se}
        rows.append({"channel": test.channels[0], **place} | {name: value / periods for name, value in figures.items()})
    return rows


def _robyn_rows(test: Experiment, facts: ModelFacts, policy: Policy, load_model: LoadModel) -> list[Row]:
    rows: list[Row] = []
    for arm, total in zip(test.arms, movements(test, policy), strict=True):
        if not total.is_whole:
            raise Unusable("It changed only part of the spend, and Robyn takes a channel's whole effect.")
        step = total if facts.geos and set(arm.geos) == set(facts.geos) else _national(total, arm)
        rows.append(
            {
                "channel": "+".join(test.channels),
                "liftStartDate": test.start,
                "liftEndDate": test.end,
                "liftAbs": step.lift if step.change > 0 else -step.lift,
                "spend": abs(step.change),
                "confidence": math.erf(abs(step.lift) / step.se / math.sqrt(2)),  # 1 - p, two-sided
                "metric": facts.outcome.name,
                "calibration_scope": "immediate",
            }
        )
    return rows


def _pymc_warnings(tests: list[Experiment], facts: ModelFacts, rows: list[Row]) -> Iterable[str]:
    if names := [name for name in facts.in_impressions if any(row["channel"] == name for row in rows)]:
        yield f"For {', '.join(names)}, x and delta_x are in the impressions that the model reads, not in spend."
    if any(len(test.arms) > 1 for test in tests):
        yield "The arms of a test share a control, but the library treats their rows as independent."
    if any(row["delta_x"] * row["delta_y"] <= 0 for row in rows):  # type: ignore[operator]
        yield "A lift has the opposite sign to its change in spend. That needs the signed likelihood of release 1.3."
    if facts.embedded_tests:
        yield "The tests that were inside the model's own file are not in this table. Add them again when you refit."


def _robyn_warnings(tests: list[Experiment], facts: ModelFacts, rows: list[Row]) -> Iterable[str]:
    first, last = facts.training_dates or (None, None)
    if first and last and (late := [test.test_id for test in tests if test.start < first or test.end > last]):
        yield f"Robyn takes only flights inside its modelling window. Extend it to cover {', '.join(late[:10])}."
    if any(test.cooldown_days for test in tests):
        yield "Robyn has no cool-down, so lift measured after a flight is counted within it."


class Tool(Frozen, frozen=True):
    title: str
    rows_of: Callable[[Experiment, ModelFacts, Policy, LoadModel], list[Row]]
    warnings: Callable[[list[Experiment], ModelFacts, list[Row]], Iterable[str]]


TOOLS = {
    "pymc": Tool("PyMC-Marketing's lift table", _pymc_rows, _pymc_warnings),
    "robyn": Tool("Robyn's calibration_input", _robyn_rows, _robyn_warnings),
}


def lift_table(
    tool: str,
    tests: Iterable[Experiment],
    left_out: Iterable[LeftOut],
    facts: ModelFacts,
    policy: Policy,
    load_model: LoadModel,
) -> LiftTable:
    rows: list[Row] = []
    used, omitted = [], list(left_out)
    for test in tests:
        try:
            if facts.channels and not set(test.channels) <= set(facts.channels):
                raise Unusable("The model lacks its channel.")
            rows += [row | {"test_id": test.test_id} for row in TOOLS[tool].rows_of(test, facts, policy, load_model)]
            used.append(test)
        except Unusable as why:
            omitted.append(LeftOut(test.test_id, test.channels, str(why)))
    warnings = tuple(TOOLS[tool].warnings(used, facts, rows)) if rows else ()
    return LiftTable(tuple(rows[0]) if rows else (), tuple(rows), tuple(omitted), warnings)
