"""A model and its tests as one log density."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.checks.excision import row_weights
from calibration.core.engine import operations as op
from calibration.core.engine.baseline import subtract_baseline
from calibration.core.engine.evidence import Split, add_embedded_test, add_tests
from calibration.core.engine.graph import Graph
from calibration.core.engine.levels import levels_of, refittable
from calibration.core.engine.machine import Machine, Program, finish
from calibration.core.engine.media import Media, deviation_variables, implied_reference
from calibration.core.engine.tape import Node, Tape, log, log_gamma, square
from calibration.core.mmm.model import NOISE_DF, NOISE_SD, Mmm, Observations
from calibration.core.policy import Policy
from calibration.core.state import Absorbed
from calibration.core.threads import in_parts

# An open bound, far enough to hold no mass and near enough to square.
FAR_BOUND = 1e100
LONG_PROGRAM = 10_000  # values


@dataclass(frozen=True)
class Density:
    program: Program
    outputs: dict[str, Indices]  # the address of each variable to keep
    predictions: dict[str, Indices]  # by test id
    splits: list[Split]
    latent: Indices  # standard Normals that were integrated out
    wanted: Array  # (S, D), from which `Machine.locate` finds the reference draws
    informed: bool  # the reference draws cover every variable

    def weighted(self, coefficients: Array) -> Program:
        """The program with the flagged tests' parts weighted by `coefficients`, shaped (tests, 3)."""
        values = self.program.initial_values.copy()
        for split, row in zip(self.splits, coefficients, strict=True):
            values[split.coefficients] = row
        return replace(self.program, initial_values=values)

    def read(self, positions: Array, addresses: Mapping[str, Indices], rng: np.random.Generator) -> dict[str, Array]:
        """The values at some addresses for each position (S, D), with what was integrated out drawn afresh."""
        flat = np.concatenate([at.ravel() for at in addresses.values()])
        table = np.empty((len(positions), len(flat)))
        latents = rng.standard_normal((len(table), len(self.latent)))

        def fill(part: slice) -> None:
            machine = Machine(self.program)
            for row, position, latent in zip(table[part], positions[part], latents[part], strict=True):
                machine.values[self.latent] = latent
                row[:] = machine.read(position, flat)

        # A small program is over before the lock could change hands.
        is_long = len(self.program.initial_values) > LONG_PROGRAM
        in_parts(fill, len(table), len(self.program.initial_values) if is_long else 0)
        columns = np.split(table, np.cumsum([at.size for at in addresses.values()])[:-1], axis=1)
        return {
            name: part.reshape(len(table), *at.shape).copy()
            for (name, at), part in zip(addresses.items(), columns, strict=True)
        }


def build_density(model: Mmm, absorbed: Sequence[Absorbed], policy: Policy, reference: Mapping[str, Array]) -> Density:
    """`reference` is draws from near the posterior, or empty. They choose the coordinates and nothing else."""
    specification, rows = refittable(model)
    levels = levels_of(model, absorbed, policy)
    count = len(next(iter(reference.values()))) if reference else 1
    implied = implied_reference(model, levels, reference) if reference else {}
    kept = [*specification.variables, *levels.variables]
    graph = Graph(Tape(), [*kept, *deviation_variables(model)], {**reference, **implied}, count)
    media = Media(model, graph, levels)
    latent = _add_rows(graph, media, rows, row_weights(model, absorbed))
    for test in model.embedded_tests:
        add_embedded_test(media, test)
    predictions, splits = add_tests(media, absorbed, policy)

    outputs = {each.name: graph.value(each.name) for each in kept if each.name not in media.derived} | media.derived
    addresses = {name: graph.tape.node(value).at for name, value in outputs.items()}
    tests = {test_id: theta.at for test_id, theta in predictions.items()}
    return Density(finish(graph.tape), addresses, tests, splits, latent, graph.wanted(), graph.informed)


def _add_rows(graph: Graph, media: Media, rows: Observations, weights: Array) -> Indices:
    tape, (geo_count, periods) = graph.tape, rows.scaled.shape
    observed = np.where(weights > 0, rows.scaled, 0.0)
    residuals = tape.reserve(geo_count, periods)[:, 0]
    tape.emit(op.LOAD, residuals, c=tape.store(observed), n=periods)
    for name, starts in media.recorded.items():
        opposite = -media.amplitudes[name]
        tape.emit(op.ADD_ROW, residuals, starts + media.model.calendar.training_start, opposite.at, n=periods)
    latent = subtract_baseline(graph, rows, weights, residuals)

    def over_rows(operation: int, parameter: Node, data: Array) -> Node:
        sums = tape.reserve(geo_count, 1 + periods)[:, 0]
        tape.emit(operation, sums, residuals, parameter.at, tape.store(data), periods)
        return Node(tape, sums)

    sd, counts = tape.node(graph.value(NOISE_SD)), weights.sum(axis=1)
    tape.add_log_density(-counts * log(sd), (geo_count,))
    if rows.noise == "student_t":
        df = graph.value(NOISE_DF)
        tape.add_log_density(counts * (log_gamma((df + 1) / 2) - log_gamma(df / 2) - 0.5 * log(df)), (geo_count,))
        tape.add_log_density(-(df + 1) / 2 * over_rows(op.LOG_SQUARES, 1 / (df * square(sd)), weights))
        return latent
    tape.add_log_density(-0.5 / square(sd) * over_rows(op.SQUARES, sd, weights))
    if rows.noise == "truncated_normal":
        lower, upper = -FAR_BOUND if rows.lower is None else rows.lower, FAR_BOUND if rows.upper is None else rows.upper
        tape.add_log_density(-over_rows(op.LOG_MASS, sd, np.hstack([weights, observed - lower, upper - observed])))
    return latent
