"""Draws from a specification by SciPy's distributions, to compare with a library's draws from its own priors."""

import numpy as np
from scipy import special, stats


def _log_normal_moments(mean, sd):
    variance = np.log1p((sd / mean) ** 2)
    return stats.lognorm(np.sqrt(variance), scale=mean * np.exp(-variance / 2))


DISTRIBUTIONS = {
    "normal": lambda mu, sigma: stats.norm(mu, sigma),
    "half_normal": lambda sigma: stats.halfnorm(0, sigma),
    "truncated_normal": lambda mu, sigma, low, high: stats.truncnorm(
        (low - mu) / sigma, (high - mu) / sigma, mu, sigma
    ),
    "log_normal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "log_normal_moments": _log_normal_moments,
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "gamma_moments": lambda mean, sd: stats.gamma((mean / sd) ** 2, scale=sd**2 / mean),
    "inverse_gamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "beta": lambda a, b: stats.beta(a, b),
    "exponential": lambda scale: stats.expon(0, scale),
    "laplace": lambda mu, scale: stats.laplace(mu, scale),
    "student_t": lambda df, mu, sigma: stats.t(df, mu, sigma),
    "half_student_t": lambda df, sigma: stats.t(df, 0, sigma),
    "uniform": lambda low, high: stats.uniform(low, high - low),
}
STEPS = {
    "fixed": lambda value: value,
    "product": lambda a, a_power, b, b_power: a**a_power * b**b_power,
    "sum": lambda a, b: a + b,
    "exp": lambda value: np.exp(value),
    "expit": lambda value: special.expit(value),
    "artanh": lambda value: np.arctanh(value),
}


def sample(specification, count=4000):
    random, drawn = np.random.default_rng(0), {}
    for variable in specification.variables:
        arguments = variable.constants | {key: drawn[parent] for key, parent in variable.parents.items()}
        shape = (count, *variable.shape)
        if variable.distribution in STEPS:
            values = np.broadcast_to(STEPS[variable.distribution](**arguments), shape)
        else:
            values = DISTRIBUTIONS[variable.distribution](**arguments).rvs(shape, random_state=random)
        drawn[variable.name] = np.abs(values) if variable.distribution == "half_student_t" else values
    return drawn


def unlike_priors(imported, leave_out=()):
    """The variables whose draws in the file do not follow the specification."""
    unlike = []
    for name, ours in sample(imported.model.specification).items():
        if name in imported.draws.values and not name.startswith(leave_out):
            theirs = imported.draws.values[name]
            assert theirs.shape[1:] == ours.shape[1:], name
            ours, theirs = (values.reshape(len(values), -1).round(9) for values in (ours, theirs))
            if stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() < 1e-4:
                unlike.append(name)
    return unlike
