"""One simulated brand with its fitted model, and the ways in which a test can be taken into it."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from calibration.bakeoff import brands
from calibration.bakeoff.brands import Brand
from calibration.bakeoff.flights import FLIGHT_WEEKS, Flight
from calibration.bakeoff.inputs import model_of, result_of, weekly_lift
from calibration.bakeoff.results import Estimate, Trial
from calibration.core.admission import admit
from calibration.core.base import Moments, Route
from calibration.core.mmm.model import NOISE_SD, Draws
from calibration.core.mmm.prediction import predict
from calibration.core.options import Adjustment, CycleOptions, Overlap, Run
from calibration.core.pipeline import dry_run, run_cycle
from calibration.core.planning.design import Design
from calibration.core.planning.forecast import forecast
from calibration.core.record import Figure
from calibration.core.routes.refit import refit
from calibration.core.state import Absorbed, Imported, State
from calibration.core.summary import INTERVAL_SDS, channel_figures, draw_weights, figure


class Bench:
    def __init__(self, brand: Brand, run: Run) -> None:
        self.brand, self.run = brand, run
        self.channel = next(iter(brand.channels))
        self.parent, _ = admit(model_of(brand), run)

    def uncalibrated(self) -> Trial:
        truth, (_, draws) = self.brand.channels[self.channel], self.parent.curves()
        parameters = {
            f"beta[{self.channel}]": truth.amplitude[0],
            f"decay[{self.channel}]": truth.decay,
            f"half_saturation[{self.channel}]": truth.half_saturation,
            f"slope[{self.channel}]": truth.slope,
            NOISE_SD: self.brand.noise_sd / brands.WEEKLY_OUTCOME,
        }
        ranks = {key.split("[")[0]: float(np.mean(draws.values[key][:, 0] < true)) for key, true in parameters.items()}
        trial = self._score(self.parent, None, "none")
        return replace(trial, ranks={**trial.ranks, **ranks})

    def take(self, flight: Flight, route: Route, overlap: Overlap | None = None, full_weight: bool = False) -> Trial:
        """One cycle, scored as if the lead confirmed it."""
        test = result_of(flight)
        options = CycleOptions(route, overlap=overlap, adjustments={test.test_id: Adjustment(full_weight=full_weight)})
        parent = self._point_model if route == "R5" else self._pooled_model if route == "R3" else self.parent
        child, record = run_cycle(parent, [test], options, self.run)
        result = record.tests[0]
        method = route + (" joint" if overlap == "joint" else "") + (" full weight" if full_weight else "")
        trial = self._score(child, flight, method)
        if route == "R5" and trial.lift and result.after:
            # Without draws, only the record knows how sure the prediction is.
            mean, reach = result.after.mean, INTERVAL_SDS * result.after.sd
            trial = replace(
                trial, lift=replace(trial.lift, figure=Figure(mean, result.after.sd, mean - reach, mean + reach))
            )
        return replace(
            trial,
            route=result.route,
            flagged=result.flagged,
            experiment_weight=result.experiment_weight,
            post_check=record.post_check.status,
            codes=tuple(sorted({*result.notes, *(reason.code for reason in record.reasons)})),
        )

    def take_both_ways(self, flight: Flight) -> list[Trial]:
        """R2 as the product runs it, and at full weight, which is the same unless the test is flagged."""
        usual = self.take(flight, "R2")
        if not usual.flagged:
            return [usual, replace(usual, method="R2 full weight")]
        return [usual, self.take(flight, "R2", full_weight=True)]

    def count_twice(self, flight: Flight) -> Trial:
        """The pipeline refuses this, so the refit is called directly: the test's term, with its rows left in."""
        routed = refit(self.parent, [Absorbed(result_of(flight), "R2")], self.run)
        absorbed = routed.verdicts["test"].absorbed
        return replace(self._score(routed.state, flight, "R2 counted twice"), route=absorbed and absorbed.route)

    def ignore_carryover(self, flight: Flight) -> Trial:
        """PyMC-Marketing's lift term, fitted by our engine as it is for a test that came inside a file."""
        imported = model_of(self.brand)
        model = replace(imported.model, embedded_tests=(weekly_lift(flight),))
        child, _ = admit(replace(imported, model=model), self.run)
        return self._score(child, flight, "no carryover")

    def forecast_sd(self, flight: Flight) -> dict[str, float]:
        test, arm = result_of(flight), flight.arms[0]
        design = Design(
            channel=flight.channel,
            change=arm.change,
            start=test.start,
            weeks=FLIGHT_WEEKS,
            se=arm.se,
            cooldown_days=test.cooldown_days,
            spend=arm.spend,
        )
        narrowing = forecast(self.parent, design, self.run.policy, self.run.registry).narrowing
        return {name: each.after for name, each in narrowing.items()}

    def flags(self, flights: list[Flight]) -> dict[str, tuple[bool, ...]]:
        """Which tests are flagged, each in a cycle of its own and all in one."""
        tests = [result_of(flight, f"test {index}") for index, flight in enumerate(flights)]
        together = {
            procedure: dry_run(self.parent, tests, CycleOptions(procedure=procedure), self.run).tests
            for procedure in ("BH", "BY")
        }
        alone = tuple(abs(result.z or 0) > self.run.policy.z_limit for result in together["BH"])
        return {"|z|": alone} | {name: tuple(r.flagged for r in results) for name, results in together.items()}

    @cached_property
    def _pooled_model(self) -> State:
        """For R3: every channel in one category, whose hierarchy replaces the priors on their levels."""
        return admit(model_of(self.brand, category="paid"), self.run)[0]

    @cached_property
    def _point_model(self) -> State:
        """For R5: posterior medians, with each channel's ROAS interval, and no rows to refit on."""
        model, draws = self.parent.curves()
        figures = channel_figures(self.parent, self.run.policy)
        returns = {name: Moments(each.roas.mean, each.roas.sd or 0.0) for name, each in figures.items() if each.roas}
        channels = tuple(replace(channel, reported_roas=returns[channel.name]) for channel in model.channels)
        keys = [channel.key(parameter) for channel in channels for parameter in channel.parameters]
        point = Draws({key: np.median(draws.values[key], axis=0, keepdims=True) for key in keys})
        bare = replace(model, channels=channels, observations=None, specification=None)
        return admit(Imported(bare, point, "simulation"), self.run)[0]

    def _score(self, state: State, flight: Flight | None, method: str) -> Trial:
        (model, draws), weights = state.curves(), draw_weights(state)
        figures = channel_figures(state, self.run.policy)[self.channel]
        assert figures.roas and figures.mroas and figures.spend and state.totals is not None
        roas = Estimate(self.brand.roas(self.channel), figures.roas)
        mroas = Estimate(self.brand.marginal_roas(self.channel, self.run.policy.marginal_step), figures.mroas)
        ranks = {"roas": float(weights @ (state.totals[0, 0] / figures.spend < roas.truth))}
        if flight is None:
            return Trial(design="", method=method, roas=roas, mroas=mroas, ranks=ranks)
        test = result_of(flight)
        true_lift = flight.arms[0].true_lift * (-1 if test.quantity == "CONTRIBUTION" else 1)
        lift = Estimate(true_lift, figure(predict(model, draws.values, test)[:, 0], weights))
        return Trial(design=flight.design.label, method=method, roas=roas, mroas=mroas, lift=lift, ranks=ranks)
