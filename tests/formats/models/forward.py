"""Draws from a specification by SciPy's distributions, to compare with a library's draws from its own priors."""

import numpy as np
from scipy import special, stats

from tests.core.engine.test_density import SCIPY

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
            values = SCIPY[variable.distribution](**arguments).rvs(shape, random_state=random)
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
