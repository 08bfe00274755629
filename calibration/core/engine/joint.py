"""Joint modelling: a test's rows stay in the fit, and its design is written into the baseline."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibration.core.checks.excision import window_rows
from calibration.core.engine.levels import refittable
from calibration.core.mmm.model import BaselineTerm, Mmm
from calibration.core.mmm.specification import Variable
from calibration.core.state import Absorbed

# Of a period's shared effect, as a share of a geo's usual outcome: wide, so that the controls alone settle it.
SHARED_EFFECT_SD = 0.5


def with_shared_effects(model: Mmm, absorbed: Sequence[Absorbed]) -> Mmm:
    """For each jointly modelled test, its treated and control geos share one effect in each period of its window."""
    for entry in absorbed:
        specification, rows = refittable(model)
        name = f"shared_effect[{entry.test.test_id}]"
        if entry.excision is None or entry.excision.mode != "joint" or any(term.name == name for term in rows.baseline):
            continue
        inside = window_rows(model, entry.excision)
        periods = np.flatnonzero(inside.any(axis=0))
        outcome = np.abs(rows.scaled + (rows.offset / model.outcome_scale)[:, None])
        usual = np.average(outcome, axis=1, weights=None if rows.row_weights is None else rows.row_weights + 1e-12)
        design = (usual[:, None] * inside)[:, :, None] * np.eye(inside.shape[1])[:, periods]
        labels = tuple(str(model.calendar.first_day(model.calendar.training_start + int(row))) for row in periods)
        prior = Variable(name, (1, len(periods)), "normal", {"mu": np.zeros(()), "sigma": np.array(SHARED_EFFECT_SD)})
        model = replace(
            model,
            observations=replace(rows, baseline=(*rows.baseline, BaselineTerm(name, design, labels))),
            specification=replace(specification, variables=(*specification.variables, prior)),
        )
    return model
