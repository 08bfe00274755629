import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration import selectors
from calibration.core.errors import InputError
from calibration.management.base import UmpCommand, model_named
from calibration.services.model_exports import KINDS, export_version

KIND_BY_SUFFIX = {kind.suffix: name for name, kind in KINDS.items()}


class Command(UmpCommand):
    help = "Write a version as a bundle (.zip), its draws (.nc), or its channel figures (.csv or .xlsx)."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("file", type=Path, metavar="FILE", help="a new file, whose ending says what to write")
        parser.add_argument("--number", type=int, help="the version; production by default")

    def run(self, **options: Any) -> dict[str, Any]:
        version, file = selectors.version_numbered(model_named(options["name"]), options["number"]), options["file"]
        if (kind := KIND_BY_SUFFIX.get(file.suffix.lower())) is None:
            raise InputError(f"The file's name must end in one of {', '.join(KIND_BY_SUFFIX)}.")
        try:
            with export_version(version, kind).stream as content, file.open("xb") as target:
                shutil.copyfileobj(content, target)
        except OSError as error:
            raise InputError(f"{file} cannot be written: {error.strerror}.") from None
        return {"file": str(file), "kind": kind, "version": version.number}

    def describe(self, value: dict[str, Any]) -> str:
        return f"Wrote version {value['version']} to {value['file']}."
