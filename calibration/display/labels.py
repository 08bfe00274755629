"""Plain words for the method's short names."""

from collections.abc import Callable

from calibration.display.numbers import change, number, percent, score

ROUTES = {
    "R1": "Refit with a new prior",
    "R2": "Refit with the test as evidence",
    "R3": "Refit with category pooling",
    "R4": "Reweight the draws",
    "R5": "Adjust the curve",
    "R6": "Attach only",
}

TIERS = {
    "A": "Can be refitted",
    "B": "Curves known",
    "C": "Curve tables",
    "D": "Totals only",
    "X": "Documents only",
}

EVIDENCE_CLASSES = {
    "A": "User-randomized",
    "B": "Geo-randomized",
    "C": "Quasi-experiment",
    "D": "Not an experiment",
    "E": "Brand lift",
}

QUANTITIES = {
    "CONTRIBUTION": "Contribution",
    "ROAS": "ROAS",
    "INTERVAL_LIFT": "Lift from the spend change",
    "MROAS": "Marginal ROAS",
}

RUNGS = ("Same", "Converted exactly", "Model re-evaluated", "Transported, with a wider error", "Cannot be aligned")

TONES = {
    "good": ("production", "passed", "applied", "done", "succeeded", "recent", "confirmed"),
    "warn": ("provisional", "flagged", "old"),
    "bad": ("failed", "reverted", "rejected", "withdrawn"),
    "info": ("labelled", "running", "queued", "waiting"),
}
STATUS_NAMES = {
    "provisional": "Awaiting review",
    "labelled": "With a note",
    "undated": "In the file",
}

DIAGNOSTICS: dict[str, tuple[str, Callable[[float], str]]] = {
    "pareto_k": ("Weight tail (Pareto k)", score),
    "ess": ("Effective draws", number),
    "rhat": ("Chain agreement (r-hat)", "{:.3f}".format),
    "parameter_rhat": ("Worst parameter’s r-hat", "{:.3f}".format),
    "bulk_ess": ("Effective draws, bulk", number),
    "tail_ess": ("Effective draws, tails", number),
    "divergences": ("Divergent draws", percent),
    "draws": ("Draws sampled", number),
    "modes": ("Separate solutions (modes)", number),
    "tries": ("Sampler runs", number),
    "target_mean": ("Target", number),
    "target_sd": ("Its SD", number),
    "rmse_ratio": ("Change in held-out error", lambda ratio: change(ratio - 1)),
    "largest_shift": ("Largest shift of a mean, in SDs", score),
    "largest_sd_change": ("Largest change of an SD", percent),
}


def words(name: str) -> str:
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def diagnostic(name: str, value: float | None) -> tuple[str, str]:
    label, written = DIAGNOSTICS.get(name, (words(name), number))
    return label, "not finite" if value is None else written(value)


def route(code: str | None) -> str:
    return f"{ROUTES[code]} ({code})" if code in ROUTES and code else "–"


def status(value: str) -> tuple[str, str]:
    """A status in words, and the tone of its badge."""
    tone = next((tone for tone, values in TONES.items() if value in values), "")
    return STATUS_NAMES.get(value, words(value)), tone
