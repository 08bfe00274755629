"""A policy's thresholds for reading, with the titles and descriptions that the type gives them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec import inspect

from calibration.core.policy import Policy

# Each section starts at the named threshold, in the order of the type.
SECTIONS = {
    "z_limit": "Conflict, and how a test enters",
    "overlap": "Double counting",
    "spend_tolerance": "Matching a test to the model",
    "pareto_k_limit": "Routes without a refit",
    "r1_min_ratio": "Refits",
    "elpd_drop": "After a calibration",
    "pilot_methods": "Review and planning",
}
CHOICE_NAMES = {
    "excise": "Leave its rows out",
    "joint": "Model it jointly",
    "interval_lift": "Interval lift",
    "R5": "Curve adjustment (R5)",
}


@dataclass(frozen=True)
class Threshold:
    name: str
    section: str
    title: str
    description: str
    kind: inspect.Type
    default: str


@cache
def _described() -> list[Threshold]:
    info = inspect.type_info(Policy)
    assert isinstance(info, inspect.StructType)
    described, section = [], ""
    for field in info.fields:
        assert isinstance(field.type, inspect.Metadata) and field.type.extra_json_schema
        about, section = field.type.extra_json_schema, SECTIONS.get(field.name, section)
        described.append(
            Threshold(field.name, section, about["title"], about["description"], field.type.type, shown(field.default))
        )
    return described


def thresholds(policy: Policy) -> list[tuple[Threshold, str]]:
    """Each with its value in words."""
    return [(threshold, shown(getattr(policy, threshold.name))) for threshold in _described()]


def shown(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, tuple):
        return ", ".join(map(shown, value)) or "None"
    return CHOICE_NAMES.get(value, value) if isinstance(value, str) else f"{value:.12g}"
