import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration.bakeoff.measures import Measure
from calibration.bakeoff.results import Replication
from calibration.bakeoff.running import REPLICATIONS, STUDY_NAMES, run_bakeoff
from calibration.bakeoff.summary import Findings, summarise
from calibration.management.base import UmpCommand
from calibration.management.describing import table


class Command(UmpCommand):
    help = "Calibrate simulated brands with a known truth by every route, and score the results."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--only", action="extend", nargs="+", default=[], metavar="STUDY", help=", ".join(STUDY_NAMES)
        )
        parser.add_argument("--replications", type=int, metavar="N", help=f"of each study; {REPLICATIONS} by default")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument(
            "--results", type=Path, metavar="FILE", help="keep results here, and go on from those it holds"
        )
        parser.add_argument("--peer-python", type=Path, metavar="PATH", help="an interpreter that has PyMC-Marketing")

    def run(self, **options: Any) -> Findings:
        def report(result: Replication) -> None:
            self.stderr.write(f"{result.study} {result.number + 1} {result.failure}".strip(), style_func=str)

        with tempfile.TemporaryDirectory() as folder:
            path = options["results"] or Path(folder) / "results.jsonl"
            results = run_bakeoff(
                path, options["seed"], options["only"], options["replications"], options["peer_python"], report
            )
        return summarise(results)

    def describe(self, value: Findings) -> str:
        rows = [
            (
                score.study,
                score.design,
                score.method,
                str(score.roas.bias.replications),
                *(_measure(each) for each in (score.roas.bias, score.roas.rmse, score.roas.coverage)),
            )
            for score in value.scores
            if score.method == "none" or (score.design != "all" and "," not in score.design)
        ]
        lines = [table(("Study", "Design", "Method", "n", "ROAS bias", "RMSE", "90% coverage"), rows), ""]
        for name, pilot in (("Interval lift", value.interval_lift), ("R5", value.r5)):
            if pilot:
                lines.append(
                    f"{name} on partial cuts: {pilot.coverage:.1%} coverage in {pilot.replications} replications."
                )
        lines += [f"Sound tests flagged by {rule}: {_measure(rate.tests)}" for rule, rate in value.false_flags.items()]
        lines += [f"Refused in {study}: {count}" for study, count in value.failures.items()]
        return "\n".join([*lines, "--json gives every finding."])


def _measure(measure: Measure | None) -> str:
    if measure is None:
        return ""
    return f"{measure.value:.3f}" + ("" if measure.mc_error is None else f" ± {measure.mc_error:.3f}")
