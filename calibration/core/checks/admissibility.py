"""Checks 2 and 2a: may this evidence calibrate this model, and is there anything in the model for it to move?"""

from calibration.core.checks.base import Finding, attach, noted, set_aside
from calibration.core.errors import unknown
from calibration.core.experiment import Experiment
from calibration.core.record import ModelFacts
from calibration.core.state import State

ADMISSIBLE_CLASSES = {"sales": "ABC", "brand": "E"}
UNCALIBRATED_TIERS = {"C": "a table of curves", "D": "channel totals", "X": "nothing computable"}


def is_admissible(test: Experiment, family: str) -> bool:
    return test.evidence_class in ADMISSIBLE_CLASSES[family]


def admissibility(test: Experiment, facts: ModelFacts) -> Finding:
    evidence = f"Class {test.evidence_class} evidence ({test.design.replace('_', ' ')})"
    if is_admissible(test, facts.outcome.family):
        return Finding("passed", f"{evidence} may calibrate a {facts.outcome.family} model.")
    return set_aside("G-EXP-05", f"{evidence} cannot calibrate a {facts.outcome.family} model.")


def reads_category(test: Experiment, facts: ModelFacts) -> bool:
    """Whether the test is of a channel that the model lacks, in a category that it has."""
    return not set(test.channels) & set(facts.channels) and test.category in facts.categories.values()


def mapping(test: Experiment, state: State, facts: ModelFacts) -> Finding:
    if state.tier in UNCALIBRATED_TIERS:
        holds = UNCALIBRATED_TIERS[state.tier]
        return attach("G-CAL-04", f"A Tier {state.tier} model gives us {holds}, so the test is kept beside it.")
    if reads_category(test, facts):
        if state.tier != "A":
            return attach("G-CAL-04", "A test of a channel that the model lacks needs a refit, and so Tier A.")
        text = f"The model lacks {' + '.join(test.channels)}, so it is read as one more of '{test.category}'."
        return noted("labelled", "UNMODELLED_CHANNEL", text)
    for name in test.channels:
        if name not in facts.channels:
            return attach("G-CAL-04", f"The test names an {unknown('channel', name, facts.channels)}")
    return Finding("passed", f"The test reads the curve of {' and '.join(test.channels)}.")
