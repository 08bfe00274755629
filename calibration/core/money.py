"""Whether a model's outcome may be spoken of as money."""

from calibration.core.mmm.model import Outcome

MONEY_WORDS = ("revenue", "sales", "profit", "margin", "turnover", "gmv", "income")
COUNT_WORDS = ("unit", "count", "volume", "order", "lead")


def is_money(outcome: Outcome, currency: str) -> bool:
    """A stated unit decides. Without one the name must say so."""
    if outcome.unit:
        return outcome.unit.casefold() == currency.casefold()
    name = outcome.name.casefold()
    return any(word in name for word in MONEY_WORDS) and not any(word in name for word in COUNT_WORDS)
