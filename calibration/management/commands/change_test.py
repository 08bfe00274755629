from argparse import ArgumentParser
from typing import Any

from calibration import selectors
from calibration.core.errors import InputError, unknown
from calibration.display.sentences import restate
from calibration.management.base import UmpCommand, model_named, settings_from, user_named
from calibration.services import test_results


class Command(UmpCommand):
    help = "Correct or withdraw a test, with a reason. Versions that absorbed it are marked."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("test", metavar="ID")
        parser.add_argument("action", choices=("correct", "withdraw"))
        parser.add_argument("--reason", required=True)
        parser.add_argument("--user")
        parser.add_argument(
            "--set",
            nargs="+",
            action="extend",
            default=[],
            metavar="COLUMN=VALUE",
            help="a corrected value; COLUMN@2 is that of the second arm, and no value clears it",
        )

    def run(self, **options: Any) -> dict[str, Any]:
        model = model_named(options["name"])
        user = user_named(options["user"]) if options["user"] else None
        test = model.tests.filter(test_id=options["test"]).last()
        if test is None:
            raise InputError(unknown("test", options["test"], model.tests.values_list("test_id", flat=True)))
        if options["action"] == "withdraw":
            row = test_results.withdraw(test, options["reason"], user=user)
        else:
            corrected = test_results.preview_changes(test, settings_from(options["set"]))
            row = test_results.correct(test, corrected.reading, options["reason"], user=user)
        return {
            "test_id": row.test_id,
            "status": row.status,
            "sentence": restate(row.experiment, test_results.facts_of(model)),
            "marked_versions": list(selectors.versions_that_absorbed(test).values_list("number", flat=True)),
        }

    def describe(self, value: dict[str, Any]) -> str:
        marked = ", ".join(map(str, value["marked_versions"]))
        summary = f"{value['test_id']} ({value['status']}): {value['sentence']}"
        return f"{summary}\nThe old figures are inside these versions: {marked}." if marked else summary
