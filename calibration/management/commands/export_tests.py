from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration.core.errors import InputError
from calibration.formats.priors.lift_tables import TOOLS
from calibration.formats.tests.writing import write_template
from calibration.management.base import UmpCommand, model_named
from calibration.services import prior_exports, test_results


class Command(UmpCommand):
    help = "Write a model's tests as our table, as PyMC-Marketing's or Robyn's, or write the empty template."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("file", type=Path, metavar="FILE", help="a new file, ending in .csv or .xlsx")
        parser.add_argument("--format", choices=("table", "template", *TOOLS), default="table")

    def run(self, **options: Any) -> dict[str, Any]:
        model, file = model_named(options["name"]), options["file"]
        kind = file.suffix.lstrip(".").lower()
        result: dict[str, Any] = {"file": str(file), "left_out": (), "warnings": ()}
        if options["format"] == "table":
            content = test_results.export(model, kind)
        elif options["format"] == "template":
            content = write_template(kind, test_results.facts_of(model))
        else:
            table = prior_exports.lift_table(model, options["format"])
            content = prior_exports.lift_table_file(table, kind)
            result |= {"left_out": table.left_out, "warnings": table.warnings}
        try:
            with file.open("xb") as stream:
                stream.write(content)
        except OSError as error:
            raise InputError(f"{file} cannot be written: {error.strerror}.") from None
        return result

    def describe(self, value: dict[str, Any]) -> str:
        omissions = (f"Left out {each.test_id}: {each.why}" for each in value["left_out"])
        return "\n".join([f"Wrote {value['file']}.", *omissions, *value["warnings"]])
