"""Rows into tests, checked against the model that they are for."""

from collections import Counter
from datetime import date
from typing import cast

from msgspec.structs import fields, replace

from calibration.core.experiment import EVIDENCE_CLASSES, Basis, Experiment, Quantity
from calibration.core.record import ModelFacts
from calibration.formats.tests import figures
from calibration.formats.tests.names import Names
from calibration.formats.tests.rows import Row

LONGEST_ID = 100
LONGEST_DAYS = 1_100  # of a flight, and of a cool-down
MOST_ARMS = 12
SHARED_BY_ARMS = tuple(field.name for field in fields(Experiment) if field.name not in ("arms", "notes"))


def build_tests(rows: list[Row], names: Names, has_ids: bool) -> list[Experiment]:
    """The tests whose rows are all sound. What is wrong with the others is left on their rows."""
    single = [_one_arm(row, names, has_ids) for row in rows]
    taken: Counter[str] = Counter()
    groups: dict[str, list[tuple[Row, Experiment | None]]] = {}
    for row, test in zip(rows, single, strict=True):
        test_id = row.name("test_id")
        if test and not test_id:
            stem = "-".join(filter(None, ("+".join(test.channels)[:50], str(test.start), row.text("label")[:30])))
            taken[stem] += 1
            test_id = stem if taken[stem] == 1 else f"{stem}-{taken[stem]}"
        groups.setdefault(test_id, []).append((row, test and replace(test, test_id=test_id)))
    tests = (_join_arms(group) for test_id, group in groups.items() if test_id)
    return [test for test in tests if test]


def _one_arm(row: Row, names: Names, has_ids: bool) -> Experiment | None:
    facts = names.facts
    if has_ids:
        row.need("test_id")
    if len(row.name("test_id")) > LONGEST_ID:
        row.refuse("test_id", f"an id has at most {LONGEST_ID} characters.")
    channels = names.channels(row)
    row.need("design")
    design, quantity = row.choice("design"), figures.quantity_of(row)
    window = _window(row)
    if row.of_lift_table and facts.geos:
        row.need("geos", "Each row of this table is for one geo of the model, and no column names it.")
    geos, control_geos = names.geos(row, "geos"), names.geos(row, "control_geos")
    if both := [geo for geo in control_geos if geo in geos]:
        row.refuse("control_geos", f"'{both[0]}' is both tested and a control.")
    df = figures.positive(row, "df", least=1)
    basis = figures.basis_of(row, quantity)
    if basis == "per_period" and not facts.period_days:
        row.refuse("basis", "this model has no periods. Use per_week, per_day or total.")
    if in_impressions := [channel for channel in channels if channel in facts.in_impressions]:
        _ask_for_money(row, in_impressions[0])
    arm = figures.arm_of(row, quantity, geos, df)
    control_se = figures.positive(row, "control_se")
    if arm and control_se and control_se >= arm.se:
        row.refuse("control_se", "the control's error is a part of the arm's, so it must be the smaller.")
    if window and EVIDENCE_CLASSES.get(design) != "D":
        _ask_for_spend(row, facts, window)
    placement, placement_share = row.name("placement"), figures.share(row, "placement_share")
    if placement_share:
        row.need("placement", "A placement_share needs the placement's name.")
    outcome, category = names.outcome(row), row.name("category")
    unit = figures.currency_of(row, ("estimate",), "unit", facts.currency)
    currency = figures.currency_of(row, ("spend", "spend_change"), "currency", facts.currency).upper()
    se_widening = figures.positive(row, "se_widening", least=1) or 1.0
    if not (row.sound and arm and window):
        return None
    if days := {"per_period": facts.period_days, "per_week": 7, "per_day": 1}.get(basis):
        periods = ((window[1] - window[0]).days + 1) / days
        totals = set(row.on_basis)
        if row.of_lift_table and window[2]:  # averaging over the cool-down too would change the row's return
            totals, basis = totals | {"estimate", "se"}, "total"
            control_se = control_se and control_se * periods
            row.note("READ_AS", f"The lift is an average over the flight's {periods:.4g} periods.")
        arm = replace(arm, **{name: getattr(arm, name) * periods for name in totals if getattr(arm, name)})
    return Experiment(
        test_id="",
        channels=channels,
        design=design,
        quantity=cast(Quantity, quantity),
        start=window[0],
        end=window[1],
        arms=(arm,),
        cooldown_days=window[2],
        basis=cast(Basis, basis),
        control_geos=control_geos,
        control_se=control_se,
        outcome=outcome,
        unit=unit,
        currency=currency,
        placement=placement,
        placement_share=placement_share,
        category=category,
        se_widening=se_widening,
        df=df,
        notes=tuple(row.notes),
    )


def _window(row: Row) -> tuple[date, date, int] | None:
    """The flight's first and last day, and the days of cool-down."""
    row.need("start")
    row.need("end")
    start, end, until = row.day("start"), row.day("end"), row.day("measured_until")
    cooldown = row.value("cooldown_days")
    if cooldown is not None and not (cooldown.is_integer() and 0 <= cooldown <= LONGEST_DAYS):
        row.refuse("cooldown_days", f"the cool-down is a whole number of days from 0 to {LONGEST_DAYS:,}.")
    if not (start and end):
        return None
    if end < start:
        row.refuse("end", f"the end, {end}, is before the start, {start}.")
    elif (end - start).days >= LONGEST_DAYS:
        row.refuse("end", f"the flight from {start} to {end} is longer than the limit of {LONGEST_DAYS:,} days.")
    if until is None:
        return start, end, int(cooldown or 0)
    if not 0 <= (until - end).days <= LONGEST_DAYS:
        row.refuse("measured_until", f"the last day measured, {until}, does not follow the flight's end, {end}.")
    elif cooldown not in (None, (until - end).days):
        row.refuse("cooldown_days", f"from {end} to the last day measured, {until}, is not {cooldown:g} days.")
    return start, end, (until - end).days


def _ask_for_spend(row: Row, facts: ModelFacts, window: tuple[date, date, int]) -> None:
    if facts.training_dates:
        first, last = facts.training_dates
        if window[0] < first or window[1] > last:
            row.need("spend", f"The model has spend only from {first} to {last}, and the flight is not within that.")


def _ask_for_money(row: Row, channel: str) -> None:
    """A lift table is in the unit that its model's curve reads."""
    while row.on_basis:
        name = row.on_basis.pop()
        del row.cells[name]
        row.need(name, f"The model reads {channel} as impressions, so x and delta_x may be those. Give it in money.")


def _join_arms(group: list[tuple[Row, Experiment | None]]) -> Experiment | None:
    """Rows that share an id are the arms of one test, so all but their figures and geos must agree."""
    first_row, first = group[0]
    seen: dict[str, tuple[Row, Experiment | None]] = {}
    for row, test in group:
        earlier_row, earlier = seen.setdefault(row.name("arm"), (row, test))
        if earlier_row is not row and test != earlier:
            message = f"row {earlier_row.number} has this id too. Give each test its own id, or each arm a name in arm."
            row.refuse("test_id", message)
        elif test and first:
            for name in SHARED_BY_ARMS:
                if getattr(test, name) != getattr(first, name):
                    column = "channel" if name == "channels" else name
                    row.refuse(column, f"the arms of a test share their {column}, but row {first_row.number} differs.")
    if len(seen) > MOST_ARMS:
        first_row.refuse("arm", f"a test has at most {MOST_ARMS} arms.")
    if not first or not all(row.sound for row, _ in group):
        return None
    tests = [test for _, test in seen.values() if test]  # a row that is repeated exactly counts once
    notes = dict.fromkeys(note for test in tests for note in test.notes)
    return replace(first, arms=tuple(test.arms[0] for test in tests), notes=tuple(notes))
