"""The bake-off's studies. Those of one setting share each replication's brand and its fitted model."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from calibration.bakeoff.bench import Bench
from calibration.bakeoff.brands import NATIONAL, REGIONAL, Brand, World, simulate_brand
from calibration.bakeoff.flights import DESIGNS, Design, Flight, fly_after, fly_inside
from calibration.bakeoff.results import Trial
from calibration.core.base import Route
from calibration.core.options import Run

CORRUPTION = 2.5
PARTIAL_CUTS = tuple(design for design in DESIGNS if design.kind == "partial cut")
OTHER_CHANGES = tuple(design for design in DESIGNS if design.kind in ("heavy-up", "two arms"))


@dataclass(frozen=True)
class Setting:
    world: World
    inside: bool = False  # a regional brand whose rows hold a flight; otherwise a national one, tested afterwards


class Case:
    """One replication. Every random stream is named, so a result never depends on what else is run."""

    def __init__(self, setting: Setting, seed: int, number: int) -> None:
        self.setting, self.seed, self.number = setting, seed, number

    def stream(self, name: str) -> np.random.Generator:
        label = f"{self.setting.world} {self.setting.inside} {name}"
        return np.random.default_rng([self.seed, self.number, zlib.crc32(label.encode())])

    @cached_property
    def flown(self) -> tuple[Brand, Flight]:
        brand = simulate_brand(self.setting.world, REGIONAL, self.stream("brand"))
        return fly_inside(brand, DESIGNS[self.number % len(DESIGNS)], REGIONAL.channels[0])

    @cached_property
    def brand(self) -> Brand:
        return (
            self.flown[0] if self.setting.inside else simulate_brand(self.setting.world, NATIONAL, self.stream("brand"))
        )

    @cached_property
    def bench(self) -> Bench:
        return Bench(self.brand, Run(seed=int(self.stream("sampler").integers(2**31))))

    def fly(self, design: Design) -> Flight:
        return fly_after(self.brand, design, NATIONAL.channels[0], self.stream(design.label))

    def in_turn(self, kind: str) -> Flight:
        """With a cool-down in even replications and without in odd ones."""
        return self.fly(Design(kind, cooldown=self.number % 2 == 0))


def partial_cuts(case: Case) -> list[Trial]:
    bench, trials = case.bench, []
    for flight in map(case.fly, PARTIAL_CUTS):
        refitted = replace(bench.take(flight, "R2"), forecast_sd=bench.forecast_sd(flight))
        trials += [refitted, *_by_routes(bench, flight, "R4", "R5")]
    return trials


def holdouts(case: Case) -> list[Trial]:
    flight = case.in_turn("holdout")
    return [*case.bench.take_both_ways(flight), *_by_routes(case.bench, flight, "R1", "R3", "R4", "R5")]


def other_changes(case: Case) -> list[Trial]:
    return _by_routes(case.bench, case.fly(OTHER_CHANGES[case.number % len(OTHER_CHANGES)]), "R2", "R4", "R5")


def without_carryover(case: Case) -> list[Trial]:
    return [case.bench.ignore_carryover(case.in_turn("partial cut"))]


def corrupted(case: Case) -> list[Trial]:
    return case.bench.take_both_ways(case.in_turn("holdout").corrupted(CORRUPTION))


def wrong_model(case: Case) -> list[Trial]:
    flight = case.in_turn("partial cut")
    cut = [*case.bench.take_both_ways(flight), *_by_routes(case.bench, flight, "R4", "R5")]
    return [*cut, *without_carryover(case), *holdouts(case)]


def overlap(case: Case) -> list[Trial]:
    bench, flight = case.bench, case.flown[1]
    excised = _by_routes(bench, flight, "R2", "R4", "R5")
    return [*excised, bench.take(flight, "R2", overlap="joint"), bench.count_twice(flight)]


def false_flags(case: Case) -> dict[str, tuple[bool, ...]]:
    """Six sound tests: a holdout and, months later, a partial cut on each channel."""
    rng, designs = case.stream("flags"), {0: Design("holdout", True), 20: Design("partial cut", True)}
    return case.bench.flags(
        [
            fly_after(case.brand, design, name, rng, delay)
            for name in NATIONAL.channels
            for delay, design in designs.items()
        ]
    )


def _by_routes(bench: Bench, flight: Flight, *routes: Route) -> list[Trial]:
    return [bench.take(flight, route) for route in routes]


@dataclass(frozen=True)
class Study:
    setting: Setting
    trials: Callable[[Case], list[Trial]] | None = None
    flags: Callable[[Case], dict[str, tuple[bool, ...]]] | None = None


SOUND = Setting("well-specified")
STUDIES = {
    "partial-cut": Study(SOUND, partial_cuts),
    "false-flags": Study(SOUND, flags=false_flags),
    "holdout": Study(SOUND, holdouts),
    "other-designs": Study(SOUND, other_changes),
    "no-carryover": Study(SOUND, without_carryover),
    "corrupted": Study(SOUND, corrupted),
    "follows-demand": Study(Setting("follows-demand"), wrong_model),
    "wrong-curve": Study(Setting("wrong-curve"), wrong_model),
    "overlap": Study(Setting("well-specified", inside=True), overlap),
}
