from argparse import ArgumentParser
from typing import Any, get_args

from calibration.contract import RecordShape, record_shape
from calibration.core.base import Route
from calibration.core.options import CycleOptions, Overlap
from calibration.core.record import CycleRecord
from calibration.management.base import UmpCommand, model_named, user_named
from calibration.management.describing import describe_record, describe_tests
from calibration.services import cycles, runner


class Command(UmpCommand):
    help = "Run a calibration cycle on production, and wait for its version."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--test", metavar="ID", action="extend", nargs="+", default=[], help="by default, all that are waiting"
        )
        parser.add_argument("--route", type=str.upper, choices=get_args(Route), help="by default, that of the tier")
        parser.add_argument("--procedure", type=str.upper, choices=["BH", "BY"], default="BH")
        parser.add_argument("--overlap", choices=get_args(Overlap), help="for a flight inside the training dates")
        parser.add_argument("--dry-run", action="store_true", help="give each test's z and route, and store nothing")
        parser.add_argument("--user", help="who starts it, for the history")

    def run(self, **options: Any) -> RecordShape | CycleRecord:
        model = model_named(options["name"])
        chosen = CycleOptions(options["route"], options["procedure"], options["overlap"])
        if options["dry_run"]:
            return cycles.dry_run(model, options["test"], chosen)
        user = user_named(options["user"]) if options["user"] else None
        job = cycles.request_cycle(model, user=user, test_ids=options["test"], options=chosen, wake=False)
        return record_shape(runner.run_now(job))

    def describe(self, value: RecordShape | CycleRecord) -> str:
        if isinstance(value, CycleRecord):
            return f"{describe_tests(value.tests)}\n\nThis was a dry run: nothing is stored."
        return describe_record(value)
