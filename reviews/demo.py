"""A simulated brand with a year of history, made by the services that real work goes through."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
from django.utils import timezone
from msgspec.structs import replace

from calibration import selectors, storage
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import Outcome, ReportedChannel, ReportedModel
from calibration.core.options import Adjustment, CycleOptions
from calibration.core.state import Imported
from calibration.formats.tests.writing import write_tests
from calibration.models import MarketingModel, Role, User, Version
from calibration.services import cycles, imports, runner, test_results
from calibration.simulation import PROFILES, simulated_model, simulated_rows, simulated_test
from reviews import services

BRAND = "Outdoor brand"
VENDOR = "Outdoor brand, vendor curves"
FITTED = "Outdoor brand, national fit"
REGIONS = ("Northeast", "Mid-Atlantic", "Southeast", "Midwest", "Texas", "Mountain", "Northwest", "California")
TRAINING_WEEKS = 104
WEEKS_OF_TESTS = 60


def seed(users: Mapping[str, User]) -> None:
    """A store that has the demo already is left as it is."""
    if MarketingModel.objects.filter(name=BRAND).exists():
        return
    analyst, lead = users[Role.ANALYST], users[Role.LEAD]
    brand = _Lineage(BRAND, _regional_model(), "regional-model.zip", analyst)

    first = brand.test("search-holdout", "search", week=0, z=-0.7)
    brand.calibrate(first)
    brand.calibrate(
        brand.test("tv-dark-south", "tv", week=6, z=0.6, geos=("Southeast", "Texas"), cooldown_days=35),
        brand.test("social-platform-report", "social", week=6, z=3, design="attribution"),
    )

    doubtful = brand.calibrate(brand.test("display-holdout", "display", week=14, z=2.3, precision=0.6))
    services.confirm(doubtful, lead, "Randomised by region, and no other campaign ran in those weeks.")
    reason = "Finance found that a reseller's orders were counted twice in the test regions."
    services.revert(doubtful, lead, reason, expect="production")

    damped = brand.calibrate(brand.test("audio-holdout", "audio", week=22, z=-2.1, precision=0.5, cooldown_days=28))
    options = CycleOptions(adjustments={"audio-holdout": Adjustment(full_weight=True)})
    reason = "The design is sound, and audio spend has always followed demand. The test should count in full."
    revision = services.revise(damped, lead, reason, options, wake=False)
    assert revision.job is not None
    services.confirm(runner.run_now(revision.job), lead, "The revised return is in line with last year's study.")

    brand.calibrate(brand.test("video-user-split", "video", week=30, z=0.4, precision=40, design="user_randomized"))

    waiting = brand.calibrate(
        brand.test("social-holdout", "social", week=40, z=-2.4, precision=0.7),
        brand.test("tv-dark-west", "tv", week=48, z=0.2, geos=("Northwest", "California"), cooldown_days=35),
    )
    services.comment(waiting, analyst, "The platform changed its bidding in the second week of the social holdout.")
    brand.upload(brand.test("search-holdout-repeat", "search", week=52, z=0.5))

    _Lineage(VENDOR, _vendor_curves(), "vendor-curves.xlsx", analyst).calibrate(first)


def queue_fit(analyst: User) -> None:
    """Leave a Tier A model for the worker to fit. A machine's first fit compiles the engine, which takes a while."""
    rows = simulated_rows(TRAINING_WEEKS, channels=4, seed=7, first=_first_monday())
    imports.request_import(FITTED, rows, user=analyst, label="weekly-sales.xlsx")


class _Lineage:
    def __init__(self, name: str, imported: Imported, label: str, analyst: User) -> None:
        self._analyst = analyst
        job = imports.request_import(name, imported, user=analyst, label=label, wake=False)
        self._model = runner.run_now(job).model

    def test(self, test_id: str, channel: str, **design: Any) -> Experiment:
        self._model.refresh_from_db()
        state = storage.load_state(selectors.production_of(self._model).state_hash)
        return simulated_test(state, test_id, channel, **design)

    def upload(self, *tests: Experiment) -> None:
        sheet = write_tests("csv", [(test, "") for test in tests])
        previewed = test_results.preview(self._model, sheet, f"{tests[0].test_id}.csv")
        test_results.store(self._model, previewed, user=self._analyst)

    def calibrate(self, *tests: Experiment) -> Version:
        self.upload(*tests)
        return runner.run_now(cycles.request_cycle(self._model, user=self._analyst, wake=False))


def _first_monday() -> date:
    today = timezone.localdate()
    return today - timedelta(days=today.weekday(), weeks=TRAINING_WEEKS + WEEKS_OF_TESTS)


def _regional_model() -> Imported:
    imported = simulated_model(len(REGIONS), TRAINING_WEEKS, len(PROFILES), draws=4000, seed=7, first=_first_monday())
    return replace(imported, model=replace(imported.model, geos=REGIONS))


def _vendor_curves() -> Imported:
    """Weekly tables that give search twice its due, as a model does that credits it with the demand it follows."""
    levels = np.linspace(0, 2, 21)
    channels = []
    for name, spend, roas, _ in PROFILES:
        contribution = spend * roas * (2 if name == "search" else 1)
        curve = contribution * 2 * levels / (1 + levels)
        channels.append(ReportedChannel(name, spend, contribution, curve_spend=spend * levels, curve_response=curve))
    return Imported(ReportedModel(Outcome("revenue", "USD"), "USD", tuple(channels), 7), None, "a simulation")
