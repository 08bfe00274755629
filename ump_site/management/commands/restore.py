from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration.chain import Report
from calibration.management.base import UmpCommand
from calibration.services.verification import verify
from ump_site.backup.archive import restore_backup


class Command(UmpCommand):
    help = "Fill an empty store, embedded or PostgreSQL, from a backup, and verify its history."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `ump backup` wrote")

    def run(self, **options: Any) -> Report:
        restore_backup(options["path"])
        return verify()

    def describe(self, value: Report) -> str:
        return f"Restored. {value.entries:,} log entries and {value.files:,} files verify, up to the hash {value.head}."

    def failure(self, value: Report) -> str:
        return f"The backup's history had been altered: {value.fault.text}" if value.fault else ""
