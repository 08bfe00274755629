from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration import selectors
from calibration.core.base import Frozen
from calibration.core.errors import InputError
from calibration.management.base import UmpCommand, model_named
from reviews.audit import evidence


class Written(Frozen, frozen=True):
    path: str
    faults: list[str]


class Command(UmpCommand):
    help = "Write a version's evidence pack: a zip with a printable report, the JSON record and hashes."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("number", type=int, nargs="?", help="the version (default: production)")
        parser.add_argument("--output", type=Path, default=Path(), help="a new file, or a folder (default: this one)")

    def run(self, **options: Any) -> Written:
        version = selectors.version_numbered(model_named(options["name"]), options["number"])
        output: Path = options["output"]
        path = output / evidence.file_name(version) if output.is_dir() else output
        gathered = evidence.gather(version)
        content = evidence.pack(gathered)
        try:
            with path.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from error
        return Written(str(path), gathered.faults)

    def describe(self, value: Written) -> str:
        return f"Wrote {value.path}. Unpack it and open report.html."

    def failure(self, value: Written) -> str:
        return " ".join(value.faults)
