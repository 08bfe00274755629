from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration.core.errors import InputError
from calibration.formats.priors.figures import read_aggregation, typed_numbers
from calibration.management.base import UmpCommand, model_named
from calibration.services import prior_exports
from calibration.services.prior_exports import PriorExport

FIGURES = ("spend", "incremental_outcome", "incremental_outcome_se", "aggregation", "scale", "estimator")


class Command(UmpCommand):
    help = "Print a lognormal ROI prior with Meridian code, from a model's admissible tests or from figures."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", metavar="NAME", help="the model; leave it out to give figures")
        parser.add_argument("--channel", required=True)
        parser.add_argument("--parameter", choices=prior_exports.PARAMETERS, default="roi_m")
        parser.add_argument("--se-widening", type=float, default=1.0, metavar="X")
        figures = parser.add_argument_group("figures in place of a model (one value, or one for each test)")
        for option in ("--spend", "--incremental-outcome", "--incremental-outcome-se"):
            figures.add_argument(option, nargs="+", metavar="X")
        figures.add_argument("--aggregation", type=Path, metavar="FILE", help="a saved diff-diff aggregation")
        figures.add_argument("--scale", nargs="+", metavar="X", help="from each average effect to its total, or auto")
        figures.add_argument("--estimator", help="the aggregation's estimator, for a scale of auto")

    def run(self, **options: Any) -> PriorExport:
        shared = {name: options[name] for name in ("parameter", "se_widening")}
        if options["name"]:
            if any(options[name] for name in FIGURES):
                raise InputError("Give either a model's name or figures, but not both.")
            return prior_exports.prior_from_tests(model_named(options["name"]), options["channel"], **shared)

        def numbers(name: str) -> list[float] | None:
            return options[name] and typed_numbers(name, "|".join(options[name]))

        if not (spend := numbers("spend")):
            raise InputError("Give a model's name, or figures with --spend.")
        file = options["aggregation"]
        return prior_exports.prior_from_figures(
            options["channel"],
            spend=spend,
            incremental_outcome=numbers("incremental_outcome"),
            incremental_outcome_se=numbers("incremental_outcome_se"),
            aggregation=file and read_aggregation(file, estimator=options["estimator"] or ""),
            scale="auto" if options["scale"] == ["auto"] else numbers("scale"),
            **shared,
        )

    def describe(self, value: PriorExport) -> str:
        """A Python file, with what should be known about the prior in comments at its end."""
        remarks = [
            f"{value.parameter} of {value.channel}: mean {value.roi_mean:.4g}, SD {value.roi_sd:.4g}",
            *([f"From {', '.join(value.tests)}"] if value.tests else []),
            *(f"Left out {each.test_id}: {each.why}" for each in value.left_out),
            *(f"Warning: {warning}" for warning in value.warnings),
        ]
        return value.code + "\n" + "\n".join(f"# {' '.join(remark.split())}" for remark in remarks)
