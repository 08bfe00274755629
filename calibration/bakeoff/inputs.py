"""What an analyst would hand over for a simulated brand: the model with its priors, and test results."""

from datetime import date, timedelta

import numpy as np

from calibration.bakeoff import brands
from calibration.bakeoff.brands import Brand
from calibration.bakeoff.flights import FLIGHT_WEEKS, Flight, Reading
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.model import (
    NOISE_SD,
    Adstock,
    BaselineTerm,
    Calendar,
    Channel,
    EmbeddedTest,
    Mmm,
    Observations,
    Outcome,
)
from calibration.core.mmm.specification import ARGUMENTS, Specification, Variable
from calibration.core.state import Imported

FIRST_DAY = date(2023, 1, 2)


def model_of(brand: Brand, category: str = "") -> Imported:
    """The well-specified world's own model, whichever world the brand lives in. A category pools its channels."""
    geos, weeks = brand.baseline.shape
    channels = tuple(
        Channel(
            name,
            Adstock("geometric", brands.LAGS),
            "hill",
            spend,
            spend,
            np.full(geos, brands.WEEKLY_SPEND),
            category=category,
        )
        for name, spend in brand.spend.items()
    )
    baseline = BaselineTerm("baseline", brands.baseline_columns(weeks)[None], ("level", "trend", "sine", "cosine"))
    variables = [
        _variable("baseline", (geos, len(baseline.labels)), "normal", brands.BASELINE_MEAN, brands.BASELINE_SD),
        _variable(NOISE_SD, (1,), "log_normal", *brand.shape.noise),
        *(variable for channel in channels for variable in _channel_priors(channel, geos)),
    ]
    model = Mmm(
        outcome=Outcome("revenue", "USD"),
        currency="USD",
        calendar=Calendar(FIRST_DAY, 7, weeks, 0, weeks),
        geos=_geo_names(tuple(range(geos))) if geos > 1 else (),
        channels=channels,
        outcome_scale=np.full(geos, brands.WEEKLY_OUTCOME),
        observations=Observations(brand.outcome / brands.WEEKLY_OUTCOME, np.zeros(geos), (baseline,)),
        specification=Specification(tuple(variables)),
    )
    return Imported(model, None, "simulation")


def result_of(flight: Flight, test_id: str = "test") -> Experiment:
    start = FIRST_DAY + timedelta(weeks=flight.first_week)
    return Experiment(
        test_id=test_id,
        channels=(flight.channel,),
        design="geo_randomized",
        quantity="CONTRIBUTION" if flight.design.kind == "holdout" else "INTERVAL_LIFT",
        start=start,
        end=start + timedelta(weeks=FLIGHT_WEEKS, days=-1),
        cooldown_days=7 * flight.design.cooldown_weeks,
        arms=tuple(_arm(reading, flight) for reading in flight.arms),
        control_geos=_geo_names(flight.control_geos),
        control_se=flight.control_se if len(flight.arms) > 1 else None,
        outcome="revenue",
        unit="USD",
    )


def weekly_lift(flight: Flight) -> EmbeddedTest:
    """A one-arm result as PyMC-Marketing takes it: totals and the SE, each over the flight's weeks."""
    arm = flight.arms[0]
    spend, lift, se = (float(total) / FLIGHT_WEEKS for total in (arm.spend, arm.lift, arm.se))
    return EmbeddedTest("lift", flight.channel, "", spend, spend * arm.change, lift, se, "normal")


def _arm(reading: Reading, flight: Flight) -> Arm:
    holdout = flight.design.kind == "holdout"
    name = f"{reading.change:+.0%}" if len(flight.arms) > 1 else ""
    regional = reading.market_share < 1
    return Arm(
        estimate=float(-reading.lift if holdout else reading.lift),
        se=reading.se,
        name=name,
        geos=(f"region {name}",) if regional else _geo_names(reading.geos),
        spend=reading.spend,
        spend_change_share=None if holdout else reading.change,
        geo_share=reading.market_share if regional else None,
    )


def _geo_names(geos: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(f"geo {index + 1}" for index in geos)


def _channel_priors(channel: Channel, geos: int) -> list[Variable]:
    curve = [
        _variable(channel.key("decay"), (1,), "beta", *brands.DECAY[channel.name]),
        _variable(channel.key("half_saturation"), (1,), "log_normal", *brands.HALF_SATURATION),
        _variable(channel.key("slope"), (1,), "log_normal", *brands.SLOPE),
    ]
    if geos == 1:
        return [*curve, _variable(channel.key("beta"), (1,), "log_normal", *brands.AMPLITUDE)]
    level, spread = channel.key("level"), channel.key("spread")
    return [
        *curve,
        _variable(level, (1,), "normal", *brands.AMPLITUDE),
        _variable(spread, (1,), "log_normal", *brands.GEO_SPREAD),
        Variable(channel.key("beta"), (geos,), "log_normal", parents={"mu": level, "sigma": spread}),
    ]


def _variable(name: str, shape: tuple[int, ...], distribution: str, *arguments: float | np.ndarray) -> Variable:
    constants = {key: np.asarray(value) for key, value in zip(ARGUMENTS[distribution], arguments, strict=True)}
    return Variable(name, shape, distribution, constants)
