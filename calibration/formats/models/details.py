"""What a model's file does not say: its user states it, or a refresh takes it from the model that it replaces."""

from datetime import timedelta

from msgspec.structs import replace

from calibration.core.errors import InputError, unknown
from calibration.core.mmm.model import Mmm, Model
from calibration.core.record import ModelFacts
from calibration.formats.models.choices import ModelChoices

SATURDAY = 5


def inherited(model: Model, choices: ModelChoices, earlier: ModelFacts) -> dict[str, str | tuple[str, ...]]:
    """The earlier model's settings, where neither the file nor the user gives any. `model` is as chosen."""
    found: dict[str, str | tuple[str, ...]] = {"currency": "" if model.currency else earlier.currency}
    old, new = earlier.outcome, model.outcome
    if new.name.casefold() == old.name.casefold():  # another outcome may be in any unit
        if not new.unit:
            found["unit"] = (model.currency or old.unit) if old.unit and old.unit == earlier.currency else old.unit
        if not choices.family and old.family == "brand" != new.family:
            found["family"] = old.family
    if isinstance(model, Mmm) and not choices.categories and not any(each.category for each in model.channels):
        names = [channel.name for channel in model.channels if channel.name in earlier.categories]
        found["categories"] = tuple(f"{name}:{earlier.categories[name].replace(':', ' ')}" for name in names)
    return {setting: value for setting, value in found.items() if value}


def inherited_remark(settings: dict[str, str | tuple[str, ...]]) -> str:
    listed = (f"{name}={value if isinstance(value, str) else '|'.join(value)}" for name, value in settings.items())
    return f"Kept from the model that this replaces: {', '.join(listed)}."


def as_chosen(model: Model, choices: ModelChoices) -> Model:
    """Add what the user knows and the file does not say."""
    stated = {"name": choices.outcome, "unit": choices.unit, "family": choices.family}
    outcome = replace(model.outcome, **{key: value for key, value in stated.items() if value})
    currency = choices.currency or model.currency
    if outcome.unit and outcome.unit == model.currency:
        outcome = replace(outcome, unit=choices.unit or currency)
    model = replace(model, outcome=outcome, currency=currency)
    if not isinstance(model, Mmm):
        return model
    calendar = model.calendar
    if choices.dates_mark == "end":
        calendar = replace(calendar, first=calendar.first - timedelta(days=calendar.period_days - 1))
    categories = {
        name.strip(): category.strip() for name, _, category in (c.rpartition(":") for c in choices.categories)
    }
    names = [channel.name for channel in model.channels]
    if strangers := [name for name in categories if name not in names]:
        raise InputError(
            *(f"categories are given as channel:category; {unknown('channel', n, names)}" for n in strangers)
        )
    channels = tuple(replace(each, category=categories.get(each.name, each.category)) for each in model.channels)
    return replace(model, calendar=calendar, channels=channels)


def week_remarks(model: Model, choices: ModelChoices) -> list[str]:
    """Weekly data that is dated on a weekend is as often dated by its last day as by its first."""
    if not isinstance(model, Mmm) or choices.dates_mark == "end":
        return []
    if model.calendar.period_days != 7 or model.calendar.first.weekday() < SATURDAY:
        return []
    return [
        f"Each week is taken to start on its date, a {model.calendar.first:%A}. If it ends then, set dates_mark=end."
    ]
