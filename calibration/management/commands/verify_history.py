from argparse import ArgumentParser
from typing import Any

from calibration.chain import Report
from calibration.management.base import UmpCommand
from calibration.services.verification import verify


class Command(UmpCommand):
    help = "Check the log, the rows that it seals and the stored files. Exits 1 at the first fault."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("--head", default="", help="a head hash from an earlier run, which shows a cut-off tail")

    def run(self, **options: Any) -> Report:
        return verify(options["head"])

    def describe(self, value: Report) -> str:
        if not value.intact:
            return "The history is NOT intact."
        return (
            f"The history is intact: {value.entries:,} entries and {value.files:,} files.\n"
            f"Head hash, to keep elsewhere: {value.head}"
        )

    def failure(self, value: Report) -> str:
        return value.fault.text if value.fault else ""
