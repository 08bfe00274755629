"""The bake-off's findings, from its replications."""

from collections.abc import Callable, Sequence

from calibration.bakeoff.measures import (
    Accuracy,
    Groups,
    Measure,
    Ranks,
    accuracy,
    average,
    average_of,
    root,
    uniformity,
)
from calibration.bakeoff.results import Replication, Trial
from calibration.core.base import Frozen

NOMINAL = 0.9
TOLERANCE = 0.05
ENOUGH_REPLICATIONS = 300
SOUND_STUDIES = ("partial-cut", "holdout", "other-designs")


class Pilot(Frozen, frozen=True):
    """A pilot method on partial cuts in the well-specified world."""

    coverage: float  # of the 90% interval of ROAS
    mc_error: float | None
    mroas_coverage: float
    lift_coverage: float
    replications: int
    passes: bool  # enough replications, and all three within five points of nominal


class Score(Frozen, frozen=True):
    study: str
    design: str  # "all", or one design
    method: str
    roas: Accuracy
    mroas: Accuracy | None
    lift: Accuracy | None
    flagged: Measure | None
    fell_back: Measure | None  # to another route, or to R4's summary update


class FlagRate(Frozen, frozen=True):
    tests: Measure | None
    cycles: Measure | None  # with any flag


class Mixture(Frozen, frozen=True):
    """Holdouts through R2 as the product runs it, against the same at full weight."""

    flagged: Measure | None
    experiment_weight: Measure | None  # of the flagged ones
    move: Measure | None  # of the ROAS from the parent's, in size
    full_weight_move: Measure | None
    added_error: Measure | None  # the mixture's absolute error in ROAS less that of full weight


class Narrowing(Frozen, frozen=True):
    """Root mean square posterior SDs."""

    before: Measure | None
    forecast: Measure
    refitted: Measure


class Findings(Frozen, frozen=True, kw_only=True):
    replications: dict[str, int]
    failures: dict[str, int]
    interval_lift: Pilot | None
    r5: Pilot | None
    scores: list[Score]
    false_flags: dict[str, FlagRate]
    held_by_post_check: dict[str, Measure]  # sound tests through R2, by study
    moved_against_test: dict[str, Measure]
    mixture: dict[str, Mixture]
    ranks: dict[str, dict[str, Ranks]]  # simulation-based calibration, by fit and quantity
    narrowing: dict[str, Narrowing]


def summarise(results: Sequence[Replication]) -> Findings:
    studies: dict[str, list[Replication]] = {}
    for result in sorted(results, key=lambda result: result.number):
        studies.setdefault(result.study, []).append(result)

    def trials(study: str, method: str) -> Groups:
        return [[trial for trial in result.trials if trial.method == method] for result in studies.get(study, [])]

    def sound_share(happened: Callable[[Trial], bool]) -> dict[str, Measure]:
        shares = {study: average_of(trials(study, "R2"), happened) for study in (*SOUND_STUDIES, "overlap")}
        return {study: share for study, share in shares.items() if share}

    fits = {
        "national": trials("partial-cut", "none"),
        "national, with a holdout": trials("holdout", "R2 full weight"),
        "regional": trials("overlap", "none"),
    }
    return Findings(
        replications={study: len(found) for study, found in studies.items()},
        failures={study: count for study, found in studies.items() if (count := sum(bool(r.failure) for r in found))},
        interval_lift=_pilot(trials("partial-cut", "R2")),
        r5=_pilot(trials("partial-cut", "R5")),
        scores=[score for study, found in studies.items() if study != "false-flags" for score in _scores(study, found)],
        false_flags=_flag_rates([result.flags for result in studies.get("false-flags", []) if result.flags]),
        held_by_post_check=sound_share(lambda trial: trial.post_check == "failed"),
        moved_against_test=sound_share(lambda trial: "CONTRARY_MOVE" in trial.codes),
        mixture={study: mixture for study, found in studies.items() if (mixture := _mixture(found))},
        ranks={fit: _ranks(groups) for fit, groups in fits.items() if any(groups)},
        narrowing=_narrowing(trials("partial-cut", "none"), trials("partial-cut", "R2")),
    )


def _pilot(groups: Groups) -> Pilot | None:
    roas, mroas, lift = (accuracy(groups, quantity) for quantity in ("roas", "mroas", "lift"))
    if not (roas and mroas and lift):
        return None
    count = roas.coverage.replications
    near = all(abs(each.coverage.value - NOMINAL) <= TOLERANCE for each in (roas, mroas, lift))
    return Pilot(
        roas.coverage.value,
        roas.coverage.mc_error,
        mroas.coverage.value,
        lift.coverage.value,
        count,
        near and count >= ENOUGH_REPLICATIONS,
    )


def _scores(study: str, results: Sequence[Replication]) -> list[Score]:
    """For each method: all its designs together, each kind of design, and each with and without a cool-down."""
    cells: dict[tuple[str, str], dict[int, list[Trial]]] = {}
    for result in results:
        for trial in result.trials:
            for design in filter(None, ("all", trial.design.split(",")[0], trial.design)):
                cells.setdefault((design, trial.method), {}).setdefault(result.number, []).append(trial)
    scores = []
    for (design, method), by_number in sorted(cells.items()):
        groups = list(by_number.values())
        roas, mroas, lift = (accuracy(groups, quantity) for quantity in ("roas", "mroas", "lift"))
        assert roas
        routed = method.startswith("R")
        flagged = average_of(groups, lambda trial: trial.flagged) if routed else None
        scores.append(
            Score(study, design, method, roas, mroas, lift, flagged, average_of(groups, _fell_back) if routed else None)
        )
    return scores


def _fell_back(trial: Trial) -> bool:
    return trial.route != trial.method[:2] or "PSIS_UNRELIABLE" in trial.codes


def _flag_rates(cycles: Sequence[dict[str, tuple[bool, ...]]]) -> dict[str, FlagRate]:
    return {
        rule: FlagRate(average(cycle[rule] for cycle in cycles), average([any(cycle[rule])] for cycle in cycles))
        for rule in (cycles[0] if cycles else ())
    }


def _mixture(results: Sequence[Replication]) -> Mixture | None:
    by_method = [{t.method: t for t in r.trials if t.design.split(",")[0] in ("", "holdout")} for r in results]
    cases = [(each["none"], each["R2"], each["R2 full weight"]) for each in by_method if "R2 full weight" in each]
    if not cases:
        return None
    return Mixture(
        flagged=average([usual.flagged] for _, usual, _ in cases),
        experiment_weight=average([usual.experiment_weight or 0] for _, usual, _ in cases if usual.flagged),
        move=average([abs(usual.roas.error - parent.roas.error)] for parent, usual, _ in cases),
        full_weight_move=average([abs(full.roas.error - parent.roas.error)] for parent, _, full in cases),
        added_error=average([abs(usual.roas.error) - abs(full.roas.error)] for _, usual, full in cases),
    )


def _ranks(groups: Groups) -> dict[str, Ranks]:
    ranks = [trial.ranks for group in groups for trial in group]
    return {quantity: uniformity([each[quantity] for each in ranks]) for quantity in ranks[0]}


def _narrowing(parents: Groups, refitted: Groups) -> dict[str, Narrowing]:
    def variance(groups: Groups, quantity: str) -> Measure | None:
        return average([e.figure.sd**2 for t in group if (e := getattr(t, quantity))] for group in groups)

    found = {}
    for quantity in ("lift", "mroas", "roas"):
        forecast = average([trial.forecast_sd[quantity] ** 2 for trial in group] for group in refitted)
        before, after = variance(parents, quantity), variance(refitted, quantity)
        if forecast and after:
            found[quantity] = Narrowing(before and root(before), root(forecast), root(after))
    return found
