"""R6: the model stays as it is. A vendor's table is still held against the test."""

import numpy as np

from calibration.core.base import Note
from calibration.core.checks.base import amount
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.model import ReportedModel
from calibration.core.policy import Policy


class NotComparableError(Exception):
    """Why a table cannot say what the test should have found."""


def table_prediction(model: ReportedModel, test: Experiment, arm: Arm, policy: Policy) -> float:
    """What the table says of a flight at a steady rate. `arm.geo_share` is None where it is not known."""
    channel = next((each for each in model.channels if (each.name,) == test.channels), None)
    if channel is None or channel.curve_spend is None or channel.curve_response is None or not model.curve_days:
        raise NotComparableError("the table has no one curve for this test")
    if test.placement or arm.geo_share is None:
        raise NotComparableError("the test covers an unknown part of the channel")
    if arm.spend is None:
        raise NotComparableError("the test does not state its spend")
    change = arm.spend_change or (arm.spend_change_share or policy.marginal_step) * arm.spend
    high, low = (arm.spend, 0.0) if test.quantity in ("CONTRIBUTION", "ROAS") else (arm.spend + change, arm.spend)
    scale = test.flight_days / model.curve_days * arm.geo_share
    if high == low or max(high, low) / scale > channel.curve_spend[-1]:
        raise NotComparableError("the tested spend lies outside the table")
    spend, response = channel.curve_spend, channel.curve_response
    if spend[0] > 0:
        spend, response = np.append(0.0, spend), np.append(0.0, response)
    upper, lower = np.interp([high / scale, low / scale], spend, response)
    return float(upper - lower) * scale / (high - low if test.quantity in ("ROAS", "MROAS") else 1.0)


def contradiction(test: Experiment, predicted: list[float], policy: Policy) -> Note | None:
    for arm, value in zip(test.arms, predicted, strict=True):
        if abs(arm.estimate - value) > policy.table_limit * arm.se:
            return Note(
                "TABLE_CONTRADICTED",
                f"The table gives {amount(value)}, and the test found {amount(arm.estimate)} ± {amount(arm.se)}. "
                "Ask the vendor for the curve's parameters and their draws.",
            )
    return None
