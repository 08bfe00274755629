"""Plain words for the method's short names."""

from calibration.display.numbers import number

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
    "missing": "No test",
    "undated": "In the file",
}

DIAGNOSTICS: dict[str, str] = {}


def words(name: str) -> str:
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def diagnostic(name: str, value: float | None) -> tuple[str, str]:
    shown = "not finite" if value is None else f"{value:.3f}" if "rhat" in name else number(value)
    return DIAGNOSTICS.get(name, words(name)), shown


def route(code: str | None) -> str:
    return f"{ROUTES[code]} ({code})" if code in ROUTES and code else "–"


def status(value: str) -> tuple[str, str]:
    """A status in words, and the tone of its badge."""
    tone = next((tone for tone, values in TONES.items() if value in values), "")
    return STATUS_NAMES.get(value, words(value)), tone
