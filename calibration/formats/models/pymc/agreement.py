"""Our reading of a file against the figures that the library itself saved in it."""

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.core.mmm.model import Draws, Mmm
from calibration.core.mmm.response import effect_rows
from calibration.core.mmm.rows import row_means
from calibration.formats.models.pymc.saved import CHECKED_DRAWS, GEO, SavedModel
from calibration.formats.models.validation import agrees


def _checked_values(saved: SavedModel, draws: Draws) -> dict[str, Array]:
    count = len(range(draws.count // saved.chains)[CHECKED_DRAWS[1]])
    return {key: values[:count] for key, values in draws.values.items()}


def check_contributions(saved: SavedModel, model: Mmm, draws: Draws, is_required: bool) -> str:
    """Refuse the file if our curves miss its own contributions. Otherwise say what was compared."""
    values, geos = _checked_values(saved, draws), range(model.geo_count)
    ours = np.array([[effect_rows(model, values, channel.name, geo) for geo in geos] for channel in model.channels])
    scaled_totals = ours.sum(axis=(0, 3))
    comparisons = {
        "channel_contribution": (ours, ("channel", GEO, "draw", "date")),
        "total_media_contribution_original_scale": (model.outcome_scale @ scaled_totals, ("draw",)),
        "total_contribution": (scaled_totals.sum(axis=0), ("draw",)),
    }
    name = next((name for name in comparisons if name in saved.posterior), None)
    if name is None and is_required:
        raise InputError("the file lacks the model's scales. Save it whole, with mmm.save(path) and no `groups`.")
    if name is None:
        return "The file keeps no contributions of its own, so ours could not be compared with the library's."
    figures, axes = comparisons[name]
    if not agrees(figures, saved.arrange(saved.draws(name, CHECKED_DRAWS), *axes)):
        raise InputError(
            f"the contributions that follow from the file's data and draws differ from its own ({name}). "
            "The model was changed after the fit, or uses a setting that is unknown here. Fit and save it again."
        )
    return "Contributions worked out here equal those that the library saved in the file."


def baseline_agrees(saved: SavedModel, model: Mmm, draws: Draws) -> bool:
    if "mu" not in saved.posterior:
        return True
    values = _checked_values(saved, draws)
    ours = np.array([row_means(model, values, geo) for geo in range(model.geo_count)])
    return agrees(ours, saved.arrange(saved.draws("mu", CHECKED_DRAWS), GEO, "draw", "date"))
