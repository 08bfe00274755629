"""Rewrites the tables and plots of docs/bakeoff.md from a results file: python -m benchmarks.bakeoff_page FILE"""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.bakeoff_plots import plot_coverage, plot_ranks
from calibration.bakeoff.measures import Measure
from calibration.bakeoff.results import Replication, read_results
from calibration.bakeoff.summary import Findings, Score, summarise

DOCS = Path(__file__).parent.parent / "docs"
SCORE_COLUMNS = ("n", "ROAS bias", "RMSE", "Coverage, %", "Of marginal ROAS", "Of the lift", "Fell back, %")


def plain(measure: Measure | None, decimals: int = 2, scale: float = 1) -> str:
    if measure is None:
        return ""
    error = "" if measure.mc_error is None else f" ± {scale * measure.mc_error:.{decimals}f}"
    return f"{scale * measure.value:z,.{decimals}f}{error}".replace("-", "−")


def share(measure: Measure | None) -> str:
    return plain(measure, 1, 100)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)).replace("|z|", r"\|z\|") + " |" for line in lines)


def score_cells(score: Score) -> tuple[object, ...]:
    coverages = (share(each and each.coverage) for each in (score.roas, score.mroas, score.lift))
    fell_back = f"{100 * score.fell_back.value:.0f}" if score.fell_back else ""
    return (score.roas.bias.replications, plain(score.roas.bias), plain(score.roas.rmse), *coverages, fell_back)


def score_table(findings: Findings, *studies: str, by_cooldown: bool = False) -> str:
    found = [score for study in studies for score in findings.scores if score.study == study]
    uncalibrated = [score for score in found if score.method == "none"][:1]
    shown = [score for score in found if score.design != "all" and ("," in score.design) == by_cooldown]
    rows = [("", "No calibration", *score_cells(score)) for score in uncalibrated]
    rows += [(s.design, s.method, *score_cells(s)) for s in sorted(shown, key=lambda s: (s.design, s.method))]
    return table(("Design", "Method", *SCORE_COLUMNS), rows)


def peer_table(results: Sequence[Replication]) -> str:
    """The peer, its term in our engine, and our own term, on the very same brands and tests."""
    tested = {r.number: r.trials[0].design for r in results if r.study == "peer"}
    wanted = ("PyMC-Marketing", "no carryover", "R2")
    same = [
        Replication(study=r.study, seed=r.seed, number=r.number, trials=(trial,))
        for r in results
        for trial in r.trials
        if r.study in ("peer", "no-carryover", "partial-cut")
        and trial.method in wanted
        and trial.design == tested.get(r.number)
    ]
    return score_table(summarise(same), "peer", "no-carryover", "partial-cut", by_cooldown=True)


def tables(results: Sequence[Replication], findings: Findings) -> dict[str, str]:
    pilots = {"Interval lift (R2)": findings.interval_lift, "R5": findings.r5}
    return {
        "replications": table(
            ("Study", "Replications", "Brands refused"),
            [(f"`{study}`", count, findings.failures.get(study, 0)) for study, count in findings.replications.items()],
        ),
        "pilots": table(
            ("Method", "n", "Coverage of ROAS, %", "Of marginal ROAS", "Of the lift", "Passes"),
            [
                (
                    name,
                    pilot.replications,
                    share(Measure(pilot.coverage, pilot.mc_error, pilot.replications)),
                    f"{100 * pilot.mroas_coverage:.1f}",
                    f"{100 * pilot.lift_coverage:.1f}",
                    "yes" if pilot.passes else "no",
                )
                for name, pilot in pilots.items()
                if pilot
            ],
        ),
        "partial-cut": score_table(findings, "partial-cut", "no-carryover", by_cooldown=True),
        "designs": score_table(findings, "holdout", "other-designs"),
        "follows-demand": score_table(findings, "follows-demand"),
        "wrong-curve": score_table(findings, "wrong-curve"),
        "peer": peer_table(results),
        "overlap": table(
            ("Method", *SCORE_COLUMNS),
            [(s.method, *score_cells(s)) for s in findings.scores if (s.study, s.design) == ("overlap", "all")],
        ),
        "flags": table(
            ("Rule", "Tests flagged, %", "Cycles with a flag, %"),
            [(rule, share(rate.tests), share(rate.cycles)) for rule, rate in findings.false_flags.items()],
        ),
        "held": table(
            ("Study", "Held by the post-check, %", "Held for moving against the test, %"),
            [
                (f"`{study}`", share(held), share(findings.moved_against_test[study]))
                for study, held in findings.held_by_post_check.items()
            ],
        ),
        "mixture": table(
            ("Study", "Flagged, %", "Weight if flagged", "ROAS moves by", "At full weight", "Error added"),
            [
                (
                    f"`{study}`",
                    share(m.flagged),
                    *map(plain, (m.experiment_weight, m.move, m.full_weight_move)),
                    plain(m.added_error, 3),
                )
                for study, m in findings.mixture.items()
            ],
        ),
        "narrowing": table(
            ("SD of", "Before the test", "Forecast", "After the refit"),
            [
                (name, *(plain(each, 0 if name == "lift" else 3) for each in (sd.before, sd.forecast, sd.refitted)))
                for name, sd in findings.narrowing.items()
            ],
        ),
    }


def main(paths: Sequence[str]) -> None:
    results = [result for path in paths for result in read_results(Path(path))]
    findings = summarise(results)
    blocks, page = tables(results, findings), DOCS / "bakeoff.md"
    marked = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(
        marked.sub(lambda found: f"{found[1]}{blocks[found[2]]}\n{found[3]}", page.read_text("utf-8")), "utf-8"
    )
    plot_coverage(findings, DOCS / "images" / "bakeoff-coverage.png")
    plot_ranks(findings, DOCS / "images" / "bakeoff-ranks.png")


if __name__ == "__main__":
    main(sys.argv[1:])
