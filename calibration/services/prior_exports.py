"""The calibration handed back: a prior for Meridian, and lift tables for PyMC-Marketing and Robyn."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import asdict

from calibration import selectors, storage
from calibration.core.base import Frozen
from calibration.core.checks.estimand import model_name
from calibration.core.errors import InputError, unknown
from calibration.core.evidence import Candidate, LeftOut, Unusable, return_of, usable_tests
from calibration.core.experiment import Experiment
from calibration.core.policy import Policy
from calibration.core.roi_prior import Aggregation, RoiPrior, Values, for_each_row, roi_prior, totals_of
from calibration.formats.priors import lift_tables
from calibration.formats.priors.lift_tables import LiftTable
from calibration.formats.priors.meridian import meridian_code
from calibration.formats.sheets.writing import write_table
from calibration.models import LiftTest, MarketingModel

Status = LiftTest.Status
EXPORTABLE = (Status.WAITING, Status.IN_REVIEW, Status.ABSORBED, Status.ATTACHED, Status.SET_ASIDE)
MOST_TESTS = 10_000
PARAMETERS = {"roi_m": "ROI", "mroi_m": "marginal ROI"}
NAMED = 10  # test ids in one sentence, and rejected tests that are listed as left out
DISAGREEMENT = 3  # standard errors between two tests


class PriorExport(RoiPrior, frozen=True, kw_only=True):
    channel: str
    code: str
    distribution: str = "LogNormal"
    tests: tuple[str, ...] = ()  # in the order of `per_experiment`
    left_out: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()


class Evidence(Frozen, frozen=True):
    """A model's tests, sorted into those that may be exported and the rest."""

    tests: list[Experiment]
    left_out: list[LeftOut]
    in_review: frozenset[str]


def evidence_of(model: MarketingModel) -> Evidence:
    production = selectors.production_of(model)
    adjustments = {use.lift_test_id: use.adjustment for use in production.test_uses.filter(absorbed=True)}
    # Naming the statuses keeps this off the part of the index that grows with a model's history.
    rows = list(model.tests.filter(status__in=EXPORTABLE).order_by()[: MOST_TESTS + 1])
    if len(rows) > MOST_TESTS:
        raise InputError(f"An export takes at most {MOST_TESTS:,} tests. Withdraw those that no longer count.")
    rows += model.tests.filter(status=Status.REJECTED).order_by("-pk")[:NAMED]
    candidates = (
        Candidate(row.experiment, adjustments[row.pk], absorbed=True)
        if row.pk in adjustments
        else Candidate(row.experiment, rejected=row.status == Status.REJECTED)
        for row in sorted(rows, key=lambda row: row.pk)
    )
    load_model = cache(lambda: storage.load_model(production.state_hash))
    tests, left_out = usable_tests(candidates, production.facts, model.policy, model.registry, load_model)
    return Evidence(tests, left_out, frozenset(row.test_id for row in rows if row.status == Status.IN_REVIEW))


def prior_from_tests(
    model: MarketingModel,
    channel: str,
    parameter: str = "roi_m",
    se_widening: float = 1.0,
    evidence: Evidence | None = None,
) -> PriorExport:
    """From the channel's admissible tests that no lead has rejected."""
    facts, policy = selectors.production_of(model).facts, model.policy
    channel = model_name("channel", channel, facts.channels, model.registry)
    if facts.channels and channel not in facts.channels:
        raise InputError(unknown("channel", channel, facts.channels))
    if parameter not in PARAMETERS:
        raise InputError(unknown("parameter", parameter, PARAMETERS))
    evidence = evidence or evidence_of(model)
    used, returns, left_out = [], [], [each for each in evidence.left_out if channel in each.channels]
    for test in (test for test in evidence.tests if channel in test.channels):
        try:
            returns.append(return_of(test, parameter, policy))
            used.append(test)
        except Unusable as why:
            left_out.append(LeftOut(test.test_id, test.channels, str(why)))
    if not used:
        raise _nothing_usable(f"No test gives the {PARAMETERS[parameter]} of {channel}.", left_out)
    outcomes, errors, spends = zip(*returns, strict=True)
    prior = roi_prior(outcomes, errors, spends, parameter, se_widening)
    return PriorExport(
        **asdict(prior),
        channel=channel,
        code=meridian_code(prior, channel),
        tests=tuple(test.test_id for test in used),
        left_out=tuple(left_out),
        warnings=(*_shape_warnings(prior, policy), *_scope_warnings(used), *_review_warnings(used, evidence)),
    )


def prior_from_figures(
    channel: str,
    *,
    spend: Values,
    incremental_outcome: Values | None = None,
    incremental_outcome_se: Values | None = None,
    aggregation: Aggregation | None = None,
    scale: Values | str | None = None,
    parameter: str = "roi_m",
    se_widening: float = 1.0,
) -> PriorExport:
    """From totals, or else from a diff-diff aggregation and its scale. Nothing is read or stored."""
    warnings = []
    if aggregation is not None:
        if incremental_outcome is not None or incremental_outcome_se is not None:
            raise InputError("Give either an aggregation, or the incremental outcome and its error, but not both.")
        incremental_outcome, incremental_outcome_se = totals_of(aggregation, scale)
        spends = for_each_row("spend", spend, len(aggregation.att))
        if len(spends) > 1:
            warnings.append(
                "Cohorts of one fit share controls, yet are pooled as independent. Widening allows for that."
            )
        if scale == "auto":
            warnings.append("A scale of auto assumes an additive outcome, an unweighted fit and no missing effects.")
    elif scale is not None:
        raise InputError("A scale goes only with an aggregation. An incremental outcome is a total already.")
    elif incremental_outcome is None or incremental_outcome_se is None:
        raise InputError("Give the incremental outcome together with its standard error, or an aggregation.")
    prior = roi_prior(incremental_outcome, incremental_outcome_se, spend, parameter, se_widening)
    if len(prior.per_experiment) > 1 and (not isinstance(spend, Sequence) or len(spend) == 1):
        warnings.append("The one spend counts for each result. If it is their total, the return is too low: split it.")
    warnings += _shape_warnings(prior, Policy())
    return PriorExport(**asdict(prior), channel=channel, code=meridian_code(prior, channel), warnings=tuple(warnings))


def lift_table(model: MarketingModel, tool: str, evidence: Evidence | None = None) -> LiftTable:
    """`tool` is pymc or robyn. The table may have no rows; it then says why."""
    if tool not in lift_tables.TOOLS:
        raise InputError(unknown("tool", tool, lift_tables.TOOLS))
    evidence = evidence or evidence_of(model)
    production = selectors.production_of(model)
    load_model = cache(lambda: storage.load_model(production.state_hash))
    table = lift_tables.lift_table(tool, evidence.tests, evidence.left_out, production.facts, model.policy, load_model)
    used = {row["test_id"] for row in table.rows}
    waiting = _review_warnings([test for test in evidence.tests if test.test_id in used], evidence)
    return LiftTable(table.columns, table.rows, table.left_out, (*table.warnings, *waiting))


def lift_table_file(table: LiftTable, kind: str) -> bytes:
    if not table.rows:
        raise _nothing_usable("No test fits this table.", table.left_out)
    return write_table(kind, table.columns, (list(row.values()) for row in table.rows), "Lift tests")


def _nothing_usable(message: str, left_out: Sequence[LeftOut]) -> InputError:
    return InputError(message, *(f"{each.test_id}: {each.why}" for each in left_out[:NAMED]))


def _listed(tests: Sequence[Experiment]) -> str:
    more = f" and {len(tests) - NAMED} more" if len(tests) > NAMED else ""
    return ", ".join(test.test_id for test in tests[:NAMED]) + more


def _shape_warnings(prior: RoiPrior, policy: Policy) -> Iterator[str]:
    if prior.roi_mean < policy.r1_min_ratio * prior.roi_sd:
        yield (
            f"The pooled return is under {policy.r1_min_ratio:g} times its SD. A lognormal rules out zero, "
            "so this prior looks more certain of an effect than the tests are."
        )
    tests = prior.per_experiment
    if max(t.roi - DISAGREEMENT / 2 * t.roi_sd for t in tests) > min(
        t.roi + DISAGREEMENT / 2 * t.roi_sd for t in tests
    ):
        yield "The results disagree by more than their errors explain, and the pooled SD does not allow for that."


def _scope_warnings(tests: Sequence[Experiment]) -> Iterator[str]:
    if short := [test for test in tests if not test.cooldown_days]:
        yield f"No cool-down was measured for {_listed(short)}, so carryover is missing and the return may be too low."
    if regional := [test for test in tests if test.geos]:
        yield f"The prior is for the whole market, and only some geos were tested in {_listed(regional)}."


def _review_warnings(tests: Sequence[Experiment], evidence: Evidence) -> Iterator[str]:
    if waiting := [test for test in tests if test.test_id in evidence.in_review]:
        yield f"A lead has yet to decide on {_listed(waiting)}."
