"""What people chose in place of a cycle's defaults, in words."""

from msgspec.structs import asdict

from calibration.core.base import Frozen
from calibration.core.options import CycleOptions
from calibration.display.labels import ROUTES, route, words
from calibration.display.thresholds import shown

NAMES = {
    "se_widening": "Error widened by",
    "overlap": "Flight in the training dates",
    "procedure": "Flagging among several tests",
    "accept_unrepresentative": "Used though its geos do not represent the market",
}


def overrides(options: CycleOptions) -> list[tuple[str, str]]:
    """For the cycle, and for each test."""
    found = [("The cycle", _departures(options, ignored="adjustments"))]
    found += [(f"Test {name}", _departures(change, ignored="flagged")) for name, change in options.adjustments.items()]
    return [(subject, text) for subject, text in found if text]


def _departures(chosen: Frozen, ignored: str) -> str:
    defaults = asdict(type(chosen)())
    differing = {name: value for name, value in asdict(chosen).items() if name != ignored and value != defaults[name]}
    return "; ".join(
        f"{NAMES.get(name) or words(name)}: {route(value) if value in ROUTES else shown(value)}"
        for name, value in differing.items()
    )
