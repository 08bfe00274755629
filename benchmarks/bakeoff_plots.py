"""The plots of docs/bakeoff.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binom

from calibration.bakeoff.summary import NOMINAL, TOLERANCE, Findings

INK, BAND = "#2f4fd0", "#e3e7ee"
PANELS = {
    "Well specified": ("partial-cut", "no-carryover", "holdout"),
    "Spend follows demand": ("follows-demand",),
    "Wrong curve": ("wrong-curve",),
}
ROWS = (
    ("all", "none"),
    *(("partial cut", method) for method in ("R2", "R4", "R5", "no carryover")),
    *(("holdout", method) for method in ("R1", "R2", "R3", "R4", "R5")),
)
QUANTITIES = (("roas", "ROAS", "o", INK, -0.15), ("mroas", "Marginal ROAS", "D", "#c2570c", 0.15))


def plot_coverage(findings: Findings, path: Path) -> None:
    figure = Figure((10, 4.6), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True, sharey=True)
    for axes, (title, studies) in zip(panels, PANELS.items(), strict=True):
        scores = {(s.design, s.method): s for s in findings.scores if s.study in studies}
        rows = [row for row, key in enumerate(ROWS) if key in scores]
        axes.axvspan(100 * (NOMINAL - TOLERANCE), 100 * (NOMINAL + TOLERANCE), color=BAND)
        for quantity, label, marker, colour, offset in QUANTITIES:
            found = [getattr(scores[ROWS[row]], quantity).coverage for row in rows]
            values, errors = [100 * each.value for each in found], [200 * (each.mc_error or 0) for each in found]
            axes.errorbar(values, np.add(rows, offset), xerr=errors, fmt=marker, color=colour, label=label, ms=4)
        axes.set(title=title, xlabel="Coverage of the 90% interval, %", xlim=(0, 100))
    labels = ["No calibration" if method == "none" else f"{design.capitalize()}, {method}" for design, method in ROWS]
    panels[0].set_yticks(range(len(ROWS)), labels)
    panels[0].invert_yaxis()
    panels[0].legend(loc="lower left", frameon=False)
    figure.savefig(path, dpi=110)


def plot_ranks(findings: Findings, path: Path) -> None:
    found = [(fit, quantity, ranks) for fit, each in findings.ranks.items() for quantity, ranks in each.items()]
    columns = 6
    figure = Figure((11, 2 * -(-len(found) // columns)), layout="constrained")
    for index, (fit, quantity, ranks) in enumerate(sorted(found, key=lambda entry: "," in entry[0]), start=1):
        axes = figure.add_subplot(-(-len(found) // columns), columns, index)
        bins = len(ranks.counts)
        axes.axhspan(*binom.interval(0.95, sum(ranks.counts), 1 / bins), color=BAND)
        axes.bar(range(bins), ranks.counts, color=INK, width=0.7)
        axes.set_title(f"{fit}\n{quantity}, p = {ranks.p:.2f}", fontsize=9)
        axes.set_xticks([0, bins - 1], ["lowest", "highest"])
    figure.savefig(path, dpi=110)
