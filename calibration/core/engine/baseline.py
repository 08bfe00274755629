"""The baseline's linear terms on a tape.

Given the media's effect, these coefficients are a linear regression. They are written as that regression's answer
plus its uncertainty times standard Normals z. With Normal priors and noise that is exact, and z leaves the sampler:
the coefficients are integrated out, and drawn afterwards. Otherwise z is sampled, nearly independently of the rest.
"""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.engine import operations as op
from calibration.core.engine.distributions import DISTRIBUTIONS, support
from calibration.core.engine.graph import Graph
from calibration.core.engine.tape import Node, Tape, Value, exp, join, log, mean, softplus, sqrt, square
from calibration.core.mmm.model import NOISE_SD, BaselineTerm, Observations

# Solving costs the square of a block's size. Past this many per-geo coefficients, each geo is solved by itself.
LARGEST_JOINT_BLOCK = 600


@dataclass(frozen=True)
class _Columns:
    """Where a solved term's coefficients are among all solved ones."""

    term: BaselineTerm
    places: Indices  # (g, K)

    def of_geo(self, geo: int) -> tuple[Indices, Array]:
        return self.places[geo % len(self.places)], self.term.design[geo % len(self.term.design)]


def subtract_baseline(graph: Graph, rows: Observations, weights: Array, residuals: Indices) -> Indices:
    """Take the baseline from the rows that start at `residuals`. Returns the addresses of any integrated-out z."""
    solved = _solvable(graph, rows)
    for term in rows.baseline:
        if all(term is not each for each in solved):
            _subtract(graph.tape, term, graph.value(term.name), residuals)
    if not solved:
        return np.zeros(0, dtype=np.int64)
    columns, count = [], 0
    for term in solved:
        shape = graph.variables[term.name].shape
        columns.append(_Columns(term, count + np.arange(np.prod(shape)).reshape(shape)))
        count += columns[-1].places.size
    coefficients, latent = _solve(graph, rows, weights, residuals, columns)
    for each in columns:
        graph.settle(each.term.name, _within_support(graph, each.term.name, coefficients[each.places]))
        _subtract(graph.tape, each.term, graph.value(each.term.name), residuals)
    return latent


def _solvable(graph: Graph, rows: Observations) -> list[BaselineTerm]:
    """Terms with a fixed, unbounded prior; and intercepts, which are too closely tied to the media to leave out."""
    terms = []
    for term in rows.baseline:
        variable = graph.variables[term.name]
        if variable.distribution not in DISTRIBUTIONS or graph.children[term.name] or not term.design.size:
            continue
        low, high = support(variable)
        is_intercept = not np.ptp(term.design, axis=1).any() and (np.isinf(low).all() or np.isfinite(low).all())
        if np.isinf(high).all() and (is_intercept or (np.isinf(low).all() and not variable.parents)):
            terms.append(term)
    per_geo = [term for term in terms if graph.variables[term.name].shape[0] > 1]
    too_many = sum(np.prod(graph.variables[term.name].shape) for term in per_geo) > LARGEST_JOINT_BLOCK
    return per_geo if too_many else terms


def _solve(
    graph: Graph, rows: Observations, weights: Array, residuals: Indices, columns: list[_Columns]
) -> tuple[Node, Indices]:
    tape, geo_count = graph.tape, len(residuals)
    noise = tape.node(graph.value(NOISE_SD))
    typical_noise = np.broadcast_to(graph.reference[NOISE_SD].mean(axis=0), geo_count)
    weights = weights / typical_noise[:, None] ** 2
    prior_mean, prior_sd = np.concatenate([_prior_moments(graph, each.term.name) for each in columns], axis=1)
    projected = tape.zeros(len(prior_mean))
    for each in columns:
        _project(tape, each, weights, residuals, projected)

    apart = all(len(each.places) == geo_count for each in columns)
    blocks = [[geo] for geo in range(geo_count)] if apart else [list(range(geo_count))]
    places = np.array(
        [
            np.concatenate([each.places[geos].ravel() if apart else each.places.ravel() for each in columns])
            for geos in blocks
        ]
    )
    gram = np.array([_gram(columns, weights, geos, block) for geos, block in zip(blocks, places, strict=True)])
    scale = prior_sd[places]
    strengths, vectors = np.linalg.eigh(gram * scale[:, :, None] * scale[:, None, :])
    directions = (vectors * scale[:, :, None]).transpose(0, 2, 1)  # (blocks, directions, coefficients)
    explained = np.einsum("bdk,bkj,bj->bd", directions, gram, prior_mean[places], optimize=True)

    size, directions_at = places.shape[1], tape.store(directions)
    gathered, rotated = tape.zeros(*places.shape), tape.zeros(*places.shape)
    tape.emit(op.ACCUMULATE, gathered.at, projected.at[places], tape.node(1.0).at)
    tape.emit(op.DOT, rotated.at, gathered.at[:, :1], c=directions_at, n=size)
    relative_noise = noise / graph.reference[NOISE_SD].mean(axis=0)
    precision = (
        1 / square(relative_noise if apart or noise.shape == (1,) else exp(mean(log(relative_noise)))[None])[:, None]
    )
    variance = 1 / (np.maximum(strengths, 0) * precision + 1)
    centre, width = variance * precision * (rotated - explained), sqrt(variance)

    variables = [graph.variables[each.term.name] for each in columns]
    exact = rows.noise == "normal" and (apart or noise.shape == (1,))
    if exact and all(variable.distribution == "normal" and not variable.parents for variable in variables):
        z = tape.input(np.zeros(places.shape))
        standard, latent = centre + width * z, z.at.ravel()
        tape.add_log_density(log(width), places.shape)
    else:
        standard, latent = tape.coordinates(places.shape, centre, width)[0], np.zeros(0, dtype=np.int64)
    solved = tape.reserve(*places.shape)
    tape.emit(op.LOAD, solved[:, 0], c=tape.store(prior_mean[places]), n=size)
    tape.emit(op.ADD_DATA, solved[:, :1], b=standard.at, c=directions_at, n=size)
    return join(tape, [Node(tape, solved)])[np.argsort(places.ravel())], latent


def _gram(columns: list[_Columns], weights: Array, geos: list[int], block: Indices) -> Array:
    gram = np.zeros((len(block), len(block)))
    for geo in geos:
        places, designs = zip(*(each.of_geo(geo) for each in columns), strict=True)
        inside, design = np.searchsorted(block, np.concatenate(places)), np.hstack(designs)
        gram[np.ix_(inside, inside)] += design.T @ (weights[geo, :, None] * design)
    return gram


def _prior_moments(graph: Graph, name: str) -> Array:
    """(2, coefficients): the mean and SD, exact for a Normal prior with constant arguments."""
    variable = graph.variables[name]
    centres, widths = graph.outline(variable)
    centre, width = centres.mean(axis=0), np.sqrt(np.mean(widths**2, axis=0) + centres.var(axis=0))
    low = support(variable)[0]
    if np.isfinite(low).all():
        centre, width = low + np.exp(centre + width**2 / 2), np.exp(centre + width**2 / 2) * np.sqrt(np.expm1(width**2))
    return np.stack([centre.ravel(), width.ravel()])


def _within_support(graph: Graph, name: str, free: Node) -> Value:
    """Bend a coefficient away from its lower bound, and leave it alone a few SDs above that."""
    low = support(graph.variables[name])[0]
    if np.isinf(low).all():
        return free
    draws = graph.reference[name]
    softness = np.maximum(draws.std(axis=0) / 2, 1e-6) if name in graph.known else (draws.mean(axis=0) - low) / 20
    scaled = (free - low) / softness
    above = softplus(scaled)
    graph.tape.add_log_density(scaled - above)
    return low + softness * above


def _runs(tape: Tape, design: Array) -> tuple[Indices, Indices, Indices]:
    """Store columns shaped (g, T, K). Returns the first row, address and length of each one's nonzero stretch."""
    used = design != 0
    first = used.argmax(axis=1)
    length = np.where(used.any(axis=1), design.shape[1] - used[:, ::-1].argmax(axis=1) - first, 0)
    return first, tape.store(design.transpose(0, 2, 1)) + first, length


def _is_common(term: BaselineTerm, coefficient_geos: int, geo_count: int) -> bool:
    """A term that is the same in every geo is computed once."""
    return geo_count > 1 and coefficient_geos == 1 and len(term.design) == 1


def _project(tape: Tape, columns: _Columns, weights: Array, residuals: Indices, projected: Node) -> None:
    """Add the weighted product of each column with the residuals."""
    design, periods = columns.term.design, weights.shape[1]
    if _is_common(columns.term, len(columns.places), len(residuals)):
        pooled = tape.zeros(periods).at[:1]
        tape.emit(op.ADD_WEIGHTED, pooled, residuals, c=tape.store(weights), n=periods)
        residuals = pooled
    else:
        design = design * weights[:, :, None]
    first, data, length = _runs(tape, design)
    tape.emit(op.DOT, projected.at[columns.places], residuals[:, None] + first, c=data, n=length)


def _subtract(tape: Tape, term: BaselineTerm, coefficients: Value, residuals: Indices) -> None:
    if not term.design.size:
        return
    at, periods = tape.node(coefficients).at, term.design.shape[1]
    first, data, length = _runs(tape, -term.design)
    common = _is_common(term, len(at), len(residuals))
    target = tape.zeros(periods).at[:1] if common else residuals
    tape.emit(op.ADD_DATA, target[:, None] + first, b=at, c=data, n=length)
    if common:
        tape.emit(op.ADD_ROW, residuals, target, tape.node(1.0).at, n=periods)
