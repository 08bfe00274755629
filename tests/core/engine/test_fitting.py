"""Whole fits, against quadrature and against priors that the rows say nothing about."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.core.engine import fitting, runs
from calibration.core.engine.fitting import fit_model, reproduce
from calibration.core.engine.metric import NEGLIGIBLE_STRETCH, estimate_metric
from calibration.core.mmm.model import Adstock, Contrast, Draws
from calibration.core.mmm.prediction import predict
from calibration.core.mmm.response import evaluate
from calibration.core.mmm.specification import RoiLevel
from calibration.core.options import Run
from calibration.core.policy import Policy
from calibration.core.state import Absorbed, Excision
from calibration.core.term import vague_part
from tests.core.engine.builders import (
    GRID,
    assert_draws_follow,
    hierarchy,
    line,
    line_log_likelihood,
    line_log_posterior,
    on_grid,
    variable,
    with_rows,
    with_variables,
)
from tests.core.worlds import WEEKS, lift_test, week

MODEL = line()
WEIGHTS = on_grid(line_log_posterior(MODEL))
MEAN = WEIGHTS @ GRID
SD = np.sqrt(WEIGHTS @ (GRID - MEAN) ** 2)
VAGUE = vague_part(GRID[:, None], WEIGHTS, Policy())
CURVED = {"adstock": Adstock("geometric", 5), "saturation": "michaelis_menten"}


@pytest.fixture(scope="module")
def parent():
    return fit_model(MODEL, (), Run()).draws


def roas_test(estimate, se, test_id="t1"):
    return lift_test(estimate, se, test_id=test_id, quantity="ROAS", spend=400.0)


def fitted(model, absorbed, start=None, **run):
    fit = fit_model(model, absorbed, Run(**run), start)
    assert fit.passed, fit.text
    return fit


def log_normal(mean, sd):
    return stats.lognorm(np.sqrt(np.log1p((sd / mean) ** 2)), scale=mean**2 / np.hypot(mean, sd))


def test_a_fit_from_nothing(parent):
    assert_draws_follow(parent.values["beta[tv]"], line_log_posterior(MODEL))


def test_a_term_joins_the_likelihood_and_excised_rows_leave_it(parent):
    entry = Absorbed(roas_test(2.4, 0.2), "R2", excision=Excision("excise", week(0), week(29), 0, ()))
    expected = line_log_posterior(MODEL, slice(30, None)) + stats.norm.logpdf(2.4, GRID, 0.2)
    assert_draws_follow(fitted(MODEL, [entry], parent).draws.values["beta[tv]"], expected)


def test_a_declared_test_adds_no_term(parent):
    fit = fitted(MODEL, [Absorbed(roas_test(3, 0.01), None)], parent)
    assert_draws_follow(fit.draws.values["beta[tv]"], line_log_posterior(MODEL))


@pytest.mark.parametrize(
    "tests",
    [
        [(3.0, 1.2)],  # wide: the sampler takes the mixture directly
        [(3.0, 0.1)],
        [(-3.6, 0.01)],
        [(9.0, 0.2)],  # so far off that it is ignored
        [(3.0, 0.2), (-2.8, 0.2)],  # three modes
        [(4.2, 0.2), (4.2, 0.2)],  # each would be ignored, were it not for the other
        [(3.0, 0.1), (2.5, 1.5)],
    ],
    ids=str,
)
def test_flagged_tests_give_every_mode_its_mass(parent, tests):
    """Each test is given by its distance from the model and its SE, in the model's SDs."""
    results = {f"t{i}": (MEAN + gap * SD, se * SD) for i, (gap, se) in enumerate(tests)}
    fit = fitted(MODEL, [Absorbed(roas_test(*result, name), "R2", VAGUE) for name, result in results.items()], parent)
    heeded = {name: 0.8 * stats.norm.pdf(estimate, GRID, se) for name, (estimate, se) in results.items()}
    mixtures = {name: part + 0.2 * np.exp(VAGUE.log_density) for name, part in heeded.items()}
    expected = line_log_posterior(MODEL) + sum(np.log(each) for each in mixtures.values())
    assert_draws_follow(fit.draws.values["beta[tv]"], expected, within=0.15)
    for name in results:
        assert fit.experiment_weights[name] == pytest.approx(
            on_grid(expected) @ (heeded[name] / mixtures[name]), abs=0.06
        )
    assert len(np.unique(fit.draws.values["beta[tv]"])) > 0.7 * fit.draws.count


def test_r1_replaces_the_prior_with_the_tests_pooled_by_spend(parent):
    tight = with_variables(MODEL, variable("beta[tv]", (1,), "half_normal", sigma=0.1))
    tests = lift_test(1200.0, 200.0, spend=400.0), lift_test(2.0, 0.3, test_id="t2", quantity="ROAS", spend=1200.0)
    fit = fitted(tight, [Absorbed(test, "R1") for test in tests], parent)
    prior = log_normal(0.25 * 3 + 0.75 * 2, np.hypot(0.25 * 0.5, 0.75 * 0.3))
    assert_draws_follow(fit.draws.values["beta[tv]"], line_log_likelihood(MODEL) + prior.logpdf(GRID))


def test_a_flagged_r1_prior_is_a_mixture(parent):
    estimate, se = MEAN + 3 * SD, 0.1 * SD
    fit = fitted(MODEL, [Absorbed(roas_test(estimate, se), "R1", VAGUE)], parent)
    heeded = 0.8 * log_normal(estimate, se).pdf(GRID)
    prior = heeded + 0.2 * stats.lognorm(1, scale=VAGUE.centre[0]).pdf(GRID)
    expected = line_log_likelihood(MODEL) + np.log(prior)
    assert_draws_follow(fit.draws.values["beta[tv]"], expected, within=0.15)
    assert fit.experiment_weights["t1"] == pytest.approx(on_grid(expected) @ (heeded / prior), abs=0.06)


def without_evidence(model):
    return with_rows(model, row_weights=np.zeros((model.geo_count, WEEKS)))


def assert_distributed_as(draws, distribution):
    assert stats.kstest(draws.ravel(), distribution.cdf).statistic < 0.06


def test_r1_on_a_geo_model_keeps_the_prior_on_the_differences_between_geos():
    model = without_evidence(hierarchy(**CURVED))
    test = lift_test(0.5, 0.1, quantity="MROAS", geos=("b",), spend=5.0, cooldown_days=7)
    values = fitted(model, [Absorbed(test, "R1")]).draws.values
    assert_distributed_as(predict(model, values, test), log_normal(0.5, 0.1))
    assert_distributed_as(values["spread"], stats.halfnorm(0, 0.5))
    ratio = values["beta[tv]"][:, 0] / values["beta[tv]"][:, 1]
    assert_distributed_as(np.log(ratio) / values["spread"][:, 0], stats.norm(0, np.sqrt(2)))


@pytest.mark.parametrize("quantity, log_scale", [("roi", True), ("mroi", True), ("roi", False)])
def test_a_prior_on_the_return_of_some_periods(quantity, log_scale):
    model = with_variables(
        without_evidence(hierarchy(**CURVED)), variable("roi", (1,), "log_normal", mu=0.2, sigma=0.4)
    )
    marked = np.arange(WEEKS) > 30
    variables = tuple(each for each in model.specification.variables if each.name != "beta[tv]")
    level = RoiLevel("tv", "roi", quantity, "spread", log_scale, marked)
    model = replace(model, specification=replace(model.specification, variables=variables, roi_levels=(level,)))
    values = fitted(model, ()).draws.values

    media, step = model.channels[0].media, 0.01 if quantity == "mroi" else -1.0
    change = Contrast("tv", (0, 1, 2), 0, media * (1 + step * marked), media, np.ones(media.shape))
    returns = evaluate(model, values, change).sum(axis=1) / (step * media[:, marked].sum())
    np.testing.assert_allclose(returns, values["roi"][:, 0], rtol=1e-8)
    assert_distributed_as(returns, stats.lognorm(0.4, scale=np.exp(0.2)))
    amplitudes = np.log(values["beta[tv]"]) if log_scale else values["beta[tv]"]
    assert_distributed_as((amplitudes[:, 0] - amplitudes[:, 2]) / values["spread"][:, 0], stats.norm(0, np.sqrt(2)))


def test_integrated_coefficients_come_back_with_their_posterior():
    model = hierarchy(**CURVED)
    # With this many degrees of freedom the prior is the same, and nothing is integrated out.
    sampled = with_variables(model, variable("controls", (1, 1), "student_t", df=1e6, mu=0.05, sigma=0.5))
    first, second = (fitted(each, ()).draws.values for each in (model, sampled))
    for name in ("intercept", "controls", "beta[tv]"):
        sd = second[name].std(axis=0)
        assert (np.abs(first[name].mean(axis=0) - second[name].mean(axis=0)) < 0.15 * sd).all()
        np.testing.assert_allclose(first[name].std(axis=0), sd, rtol=0.15)


def test_the_seed_alone_decides_the_draws(parent):
    first, again, other = (fitted(MODEL, (), parent, seed=seed).draws.values["beta[tv]"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_progress_is_reported_and_raising_from_it_cancels(monkeypatch):
    monkeypatch.setattr("calibration.core.engine.sampler.REPORT_SECONDS", 0.001)
    shares = []

    def progress(stage, share):
        shares.append(share)
        if stage == "Sampling" and share > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit_model(hierarchy(8, **CURVED), (), Run(progress=progress))
    assert 0 < shares[-1] < 1


def test_a_fit_that_fails_gets_one_longer_try(parent):
    first = fit_model(MODEL, (), Run(), parent)
    needed = min(first.diagnostics["bulk_ess"], first.diagnostics["tail_ess"]) + 1
    assert fitted(MODEL, (), parent, policy=Policy(min_ess=needed)).diagnostics["tries"] == 2
    hopeless = fit_model(MODEL, (), Run(Policy(min_ess=1e6)), parent)
    assert not hopeless.passed
    assert "bulk ESS was" in hopeless.text


def test_a_large_round_posterior_gets_short_paths_first_and_full_ones_if_they_fail(parent, monkeypatch):
    monkeypatch.setattr(fitting, "LARGE_MODEL", 0)
    efforts, sample = [], runs.sample
    monkeypatch.setattr(runs, "sample", lambda *given: efforts.append(given[3]) or sample(*given))
    assert_draws_follow(fitted(MODEL, (), parent).draws.values["beta[tv]"], line_log_posterior(MODEL))
    assert [effort.max_depth for effort in efforts] == [3]
    assert fit_model(MODEL, (), Run(Policy(min_ess=1e6)), parent).diagnostics["tries"] == 3
    assert [effort.max_depth for effort in efforts[1:]] == [3, 8, 10]


def test_only_a_normal_posterior_is_round():
    rng = np.random.default_rng(0)
    covariance = np.array([[4.0, 1.8], [1.8, 1.0]])
    normal = rng.multivariate_normal([3, -1], covariance, 400)
    assert runs.Points(normal, -(normal - [3, -1]) @ np.linalg.inv(covariance)).are_round
    heavy = rng.standard_t(3, (400, 2))
    assert not runs.Points(heavy, -4 * heavy / (3 + heavy**2)).are_round


def test_a_density_that_is_nowhere_finite_is_a_failure_with_a_reason():
    fit = fit_model(with_rows(MODEL, scaled=np.full((1, WEEKS), 1e200)), (), Run())
    assert not fit.passed
    assert "not finite" in fit.text


def test_a_model_past_the_limit_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("calibration.core.engine.fitting.LARGEST_MODEL", WEEKS - 1)
    assert "51 at most" in fit_model(MODEL, (), Run()).text


def test_too_many_modes_is_a_failure_with_a_reason(parent):
    flagged = [Absorbed(roas_test(MEAN + 3 * SD, 0.1 * SD, f"t{i}"), "R2", VAGUE) for i in range(11)]
    assert "11 precise tests are flagged" in fit_model(MODEL, flagged, Run(), parent).text


@pytest.mark.parametrize("shift, stretch, passes", [(0, 1, True), (0.5, 1, False), (0, 1.5, False)])
def test_reproduction(shift, stretch, passes):
    amplitudes = np.random.default_rng(0).normal(MEAN + shift * SD, stretch * SD, (2000, 1))
    check = reproduce(MODEL, Draws({"beta[tv]": amplitudes}, 4), (), Run())
    assert check.passed == passes
    assert ("tv contributes" in check.text) != passes


def test_the_metric_finds_a_normal_posterior_from_points_that_are_not_its_draws():
    rng = np.random.default_rng(0)
    ridge = np.full(5, 1 / np.sqrt(5))
    covariance = np.eye(5) + 50 * np.outer(ridge, ridge)
    points = rng.normal(3, 2, (400, 5))
    root = estimate_metric(points, -points @ np.linalg.inv(covariance)).to_model(np.eye(5))
    widths = np.sqrt(np.linalg.eigvals(np.linalg.solve(covariance, root.T @ root)).real)
    assert np.abs(np.log(widths)).max() < np.log(NEGLIGIBLE_STRETCH)
