"""What each code in a record means, and which of them hold a version for a lead."""

from calibration.core.base import Frozen


class Code(Frozen, frozen=True):
    title: str
    text: str
    review: bool = False


def _holds(title: str, text: str) -> Code:
    return Code(title, text, review=True)


CODES: dict[str, Code] = {
    "G-CAL-01": _holds("Conflict with the model", "The result is further from the prediction than chance explains."),
    "G-CAL-02": Code("Flight inside the training dates", "Its rows are taken out, so that it counts only once."),
    "G-CAL-03": Code("Granularity", "The test covers part of what the model holds: some geos, or one placement."),
    "G-CAL-04": Code("No mapping", "The model has no parameter or curve that this test could move."),
    "G-CAL-05": Code("Route fallback", "A route could not take the test, so the next one was tried."),
    "G-EST-02": Code("Estimand aligned", "The test and the model state things differently; each field is recorded."),
    "G-EXP-05": Code("Not admissible", "This kind of evidence cannot calibrate this kind of model."),
    "PSIS_UNRELIABLE": Code(
        "Approximate update",
        "Too few draws agree with the test to reweight them, so they were moved to its mean and spread until a refit.",
    ),
    "ALREADY_ABSORBED": Code("Already counted", "The model holds this result already, under another name."),
    "SAME_FLIGHT": _holds("Two readings of one flight", "Only one analysis of a flight may count."),
    "EXCISION_UNAVAILABLE": _holds(
        "May be counted twice", "The model trained on the flight, and those rows could not be taken out."
    ),
    "JOINT_UNAVAILABLE": Code("Not modelled jointly", "Joint modelling was asked for but is not possible here."),
    "JOINT_ROWS_EXCISED": _holds(
        "Takes another test's rows", "A jointly modelled test counts only through its rows, and this excises some."
    ),
    "CORRELATION_ASSUMED": Code("Correlation assumed", "The test does not say how much error its arms share."),
    "MUTED_CONFLICT": _holds(
        "Hidden conflict", "The model agrees with the test only because it trained on the flight's rows."
    ),
    "TRANSPORTED": _holds("Carried over by assumption", "The result rests on a stated assumption; its SE is widened."),
    "PLACEMENT_MAPPED": _holds("Placement mapped", "The test is of one placement, read as a share of its channel."),
    "PLACEMENT_UNMAPPED": _holds("Placement not mapped", "The test is only attached, unless a lead maps it."),
    "ATTACHED_AGAIN": _holds("Still cannot be mapped", "A lead can revise the version to map or accept the test."),
    "UNMODELLED_CHANNEL": _holds(
        "Channel not in the model", "The test moves its category's other channels, with no conflict check before it."
    ),
    "SPEND_ASSUMED": Code("Spend assumed", "The model has no rows around the flight, so spend there is assumed."),
    "SPEND_MISMATCH": _holds("Spend differs", "The spend that the test states is not what the model's rows hold."),
    "PARTIAL_HOLDOUT": _holds(
        "Not a full holdout", "The test states a channel's whole effect, but changed only part of its spend."
    ),
    "EXTRAPOLATION": _holds("Beyond the data", "The tested spend is well above any that the model has seen."),
    "WRONG_SIGN": _holds("Wrong sign", "The result says that ads hurt. That is usually a sign convention."),
    "BEFORE_DATA": _holds("Before the data", "The flight ran before the model's first row."),
    "WRONG_SIGN_TARGET": _holds("Cannot change sign", "The update would turn the channel's effect around."),
    "ZERO_COEFFICIENT": Code("Zero coefficient", "The model gives the channel no effect, which cannot be rescaled."),
    "SD_ASSUMED": Code("Spread assumed", "The model has no draws, so its uncertainty is taken from elsewhere."),
    "PILOT_METHOD": _holds("Pilot method", "The policy asks a lead to look at every use of this method."),
    "CONTRARY_MOVE": _holds("Moved against the test", "A channel's ROAS went the opposite way to its test."),
    "ACCURACY_DEGRADED": _holds("Predicts worse", "The new version predicts unseen rows worse than its parent."),
    "TABLE_CONTRADICTED": Code("Table contradicted", "The vendor's curve disagrees with the test, and loses trust."),
    "SE_DERIVED": Code("SE derived", "The file gave no standard error, so it comes from an interval or a p-value."),
    "SE_DISAGREE": Code("Uncertainties disagree", "The file states its uncertainty in two ways; the wider is used."),
    "SIGN_TURNED": Code("Sign turned", "The tool that wrote the file reports a holdout's lift with the other sign."),
    "READ_AS": Code("Figure converted", "Another tool's figure was restated in our terms."),
    "EARLIER_CARRYOVER": _holds(
        "Includes earlier spend", "The lift includes carryover from before the flight, and the prediction does not."
    ),
    "REFRESH": _holds("New upload", "A new upload would replace the model that production rests on."),
    "TEST_NOT_CARRIED": _holds("Test not carried over", "Production holds this test, and the new upload would not."),
    "UNKNOWN_DECLARED_TEST": _holds("Unknown test named", "If its id is misspelt, the real test would count twice."),
    "REJECTED_BEFORE": _holds("Rejected before", "A lead turned this test down, so only a lead can let it in."),
    "ALREADY_IN_REVIEW": _holds("Also in review", "Another version that holds this test is waiting for a lead."),
    "LEFT_OUT": Code("Left out", "A lead left this test out of the cycle."),
    "REVISED": Code("Revised", "A lead changed how this test enters."),
    "PLAN_FOLLOWED": Code("Ran as planned", "The test matches the design that was locked before it ran."),
    "PLAN_DEPARTURE": _holds("Differs from its plan", "The test does not match the design locked before it ran."),
}


def explain(code: str) -> Code:
    return CODES.get(code) or Code(code.replace("_", " ").capitalize(), "")
