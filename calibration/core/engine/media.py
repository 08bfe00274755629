"""The channels' curves and amplitudes on a tape."""

from collections.abc import Iterable, Mapping

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.engine import operations as op
from calibration.core.engine.graph import Graph, Shift
from calibration.core.engine.levels import Level, Levels, own_level, refittable
from calibration.core.engine.tape import Node, Value, broadcast, exp, log, total
from calibration.core.mmm import curves
from calibration.core.mmm.model import AMPLITUDE, Channel, Contrast, Mmm
from calibration.core.mmm.response import effect_rows, evaluate
from calibration.core.mmm.specification import RoiLevel, Variable

# Keeps the logarithm finite in a geo where a channel never ran.
LEAST_SPREAD = 1e-12


def deviation_variables(model: Mmm) -> list[Variable]:
    """How far each geo lies from its channel's level, where the prior is on the return."""
    return [
        Variable(_deviation_key(own), (model.geo_count,), "normal", {"mu": np.zeros(())}, {"sigma": own.spread})
        for own in refittable(model)[0].roi_levels
        if own.spread
    ]


def implied_reference(model: Mmm, levels: Levels, reference: Mapping[str, Array]) -> dict[str, Array]:
    """Draws of the deviations and the level variables, which follow from those of the curves."""
    implied = {}
    for own in refittable(model)[0].roi_levels:
        amplitudes = reference[model.channel(own.channel).key(AMPLITUDE)]
        free = np.log(amplitudes) if own.log_scale else amplitudes
        implied[_deviation_key(own)] = free - free.mean(axis=1, keepdims=True)
    for level in levels.by_channel.values():
        by_geo = np.hstack([evaluate(model, reference, contrast) for contrast in level.contrasts])
        implied[level.variable] = by_geo.sum(axis=1, keepdims=True)
    return implied


def _deviation_key(own: RoiLevel) -> str:
    return f"geo_deviation[{own.channel}]"


class Media:
    def __init__(self, model: Mmm, graph: Graph, levels: Levels) -> None:
        self.model, self.graph, self.tape = model, graph, graph.tape
        self.geos = np.arange(model.geo_count)
        self.derived: dict[str, Value] = {}  # draws to keep, in place of the graph's own under the same name
        self.amplitudes: dict[str, Node] = {}
        # Where each geo's curve at the recorded media starts. All come first, as amplitudes are steered by them.
        self.recorded = {
            channel.name: self._curves(channel, self.geos, _scaled_media(channel), channel.frequency)
            for channel in model.channels
        }
        own_levels = {own.channel: own for own in refittable(model)[0].roi_levels}
        for channel in model.channels:
            key, heights = channel.key(AMPLITUDE), self._log_heights(channel)
            level, own = levels.by_channel.get(channel.name), own_levels.get(channel.name)
            if level is None:
                graph.steer(key, heights)
            amplitude = graph.value(key) if level is None else self._levelled(channel, level, own, heights)
            self.derived[key] = amplitude
            self.amplitudes[channel.name] = self.tape.node(broadcast(amplitude, self.geos.shape))
            if own and level and own.roi != level.variable:
                self.derived[own.roi] = broadcast(self.effect(own_level(model, own).contrasts), (1,))

    def effect(self, contrasts: Iterable[Contrast]) -> Value:
        return sum(total(self.amplitudes[c.channel][list(c.geos)], self._areas([c])[list(c.geos)]) for c in contrasts)

    def saturated(self, channel: Channel, geo: int, media: Array) -> Node:
        """The effect of some levels of scaled media, without carryover."""
        (start,) = self._curves(channel, np.array([geo]), media[None], None, carry=False)
        return Node(self.tape, start + np.arange(len(media))) * self.amplitudes[channel.name][geo]

    def _curves(
        self, channel: Channel, geos: Indices, media: Array, frequency: Array | None, carry: bool = True
    ) -> Indices:
        tape, periods = self.tape, media.shape[1]
        slots = [1.0 if key is None else self.graph.value(key) for key in curves.slot_keys(channel)]
        form = curves.form_of(channel, unit_slope=not isinstance(slots[3], Node) and bool(np.all(slots[3] == 1)))
        if not carry:
            form[[curves.ADSTOCK, curves.LENGTH, curves.LEAD, curves.ADSTOCK_COUNT]] = curves.NO_ADSTOCK, 1, 0, 0
        media_at = tape.store(media)
        records = np.empty((len(geos), op.RECORD_SIZE), dtype=np.int32)
        records[:, : curves.FORM_SIZE] = form
        for slot, value in enumerate(slots):
            records[:, op.PARAMETERS + slot] = np.broadcast_to(tape.node(value).at, self.geos.shape)[geos]
        records[:, op.FREQUENCY] = media_at if frequency is None else tape.store(frequency)
        records[:, op.SLOPES] = tape.slope_count + np.arange(len(geos)) * curves.SLOTS * periods
        records[:, op.NEW_LAGS] = np.diff(records[:, op.PARAMETERS : op.PARAMETERS + 2], axis=0, prepend=-1).any(axis=1)
        starts = tape.reserve(len(geos), periods)[:, 0]
        tape.emit(op.CURVE, starts, tape.record_count + np.arange(len(geos)), c=media_at, n=periods)
        tape.records.append(records)
        tape.record_count += len(geos)
        tape.slope_count += len(geos) * curves.SLOTS * periods
        return starts

    def _areas(self, contrasts: Iterable[Contrast]) -> Node:
        """(G,): one channel's contrasts, added up, for each unit of amplitude."""
        areas = self.tape.zeros(len(self.geos))
        for contrast in contrasts:
            channel, geos = self.model.channel(contrast.channel), np.array(contrast.geos)
            for path, sign in ((contrast.high, 1.0), (contrast.low, -1.0)):
                if path is None or not path.any():
                    continue
                if contrast.first_row == 0 and np.array_equal(path, _scaled_media(channel)[geos]):
                    starts = self.recorded[channel.name][geos]
                else:
                    starts = self._curves(channel, geos, path, contrast.frequency)
                self.tape.emit(
                    op.DOT, areas.at[geos], starts, c=self.tape.store(sign * contrast.weights), n=path.shape[1]
                )
        return areas

    def _log_heights(self, channel: Channel) -> Shift:
        """How much each geo's curve varies over the rows. The data know amplitude times this, not amplitude alone."""
        training, amplitudes = self.model.calendar.training, self.graph.reference.get(channel.key(AMPLITUDE))
        if self.graph.count == 1 or amplitudes is None:
            return Shift(np.zeros(len(self.geos)), np.zeros((self.graph.count, len(self.geos))))
        spreads, periods = self.tape.reserve(len(self.geos)), training.stop - training.start
        self.tape.emit(op.SPREAD, spreads, self.recorded[channel.name] + training.start, n=periods)
        bare = self.graph.reference | {channel.key(AMPLITUDE): np.ones_like(amplitudes)}
        reference = np.empty((self.graph.count, len(self.geos)))
        for geo in range(len(self.geos)):
            rows = effect_rows(self.model, bare, channel.name, geo)[:, training]
            reference[:, geo] = np.einsum("st,st->s", rows, rows) - op.MEAN_REMOVED * rows.sum(axis=1) ** 2 / periods
        return Shift(0.5 * log(Node(self.tape, spreads) + LEAST_SPREAD), 0.5 * np.log(reference + LEAST_SPREAD))

    def _levelled(self, channel: Channel, level: Level, own: RoiLevel | None, heights: Shift) -> Value:
        """The amplitudes keep their prior relative to one another, and the level variable sets their size."""
        graph, key, areas = self.graph, channel.key(AMPLITUDE), self._areas(level.contrasts)
        if own and own.spread and not own.log_scale:
            graph.steer(_deviation_key(own), Shift(0.0, np.zeros_like(heights.reference)), True, relative=True)
            deviations = graph.value(_deviation_key(own))
            return deviations + (graph.value(level.variable) - total(areas, deviations)) / total(areas)
        if own and own.spread:
            graph.steer(_deviation_key(own), heights, on_log_scale=True, relative=True)
            relative = exp(graph.value(_deviation_key(own)))
        elif own is None and graph.variables[key].shape != (1,):
            graph.steer(key, heights, relative=True)
            relative = graph.value(key)
        else:
            relative = np.ones(len(self.geos) if own else 1)
        area = total(areas, relative)
        if graph.count > 1 and (graph.reference[level.variable] > 0).all() and (graph.reference[key] > 0).all():
            swing = (graph.reference[key] * np.exp(heights.reference)).sum(axis=1, keepdims=True)
            ratio = log(total(exp(heights.node), relative) / area)
            graph.steer(level.variable, Shift(ratio, np.log(swing / graph.reference[level.variable])))
        return relative * (graph.value(level.variable) / area)


def _scaled_media(channel: Channel) -> Array:
    return channel.media / channel.media_scale[:, None]
