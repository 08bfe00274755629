from argparse import ArgumentParser
from datetime import date
from typing import Any

import msgspec

from calibration import selectors
from calibration.core.errors import InputError
from calibration.core.planning.design import Design, Forecast
from calibration.display.numbers import change, number, percent
from calibration.management.base import UmpCommand, model_named
from calibration.management.planning_options import percentage
from calibration.services import plans

NARROWED = {"lift": "the lift", "mroas": "marginal ROAS", "roas": "ROAS"}


class Command(UmpCommand):
    help = "Forecast a proposed test, and with --lock save its design."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--channel", required=True)
        direction = parser.add_mutually_exclusive_group(required=True)
        direction.add_argument("--cut", type=percentage, metavar="PERCENT", help="100 is a holdout")
        direction.add_argument("--rise", type=percentage, metavar="PERCENT")
        parser.add_argument("--start", type=date.fromisoformat, required=True, metavar="YYYY-MM-DD")
        parser.add_argument("--weeks", type=int, required=True)
        parser.add_argument("--se", type=float, required=True, help="the expected standard error of the total lift")
        parser.add_argument("--cooldown-days", type=int, default=0)
        parser.add_argument("--geo", dest="geos", action="extend", nargs="+", default=[], metavar="GEO")
        parser.add_argument("--geo-share", type=percentage, metavar="PERCENT", help="of a national model's market")
        parser.add_argument("--spend", type=float, help="usual spend over the flight; by default at last year's rate")
        parser.add_argument("--number", type=int, help="a version; by default, production")
        parser.add_argument("--lock", metavar="TEST_ID", help="save the design under the id that its result will have")

    def run(self, **options: Any) -> Forecast:
        model = model_named(options["name"])
        version, design = selectors.version_numbered(model, options["number"]), _design(options)
        self.locked_as = options["lock"]
        if self.locked_as is None:
            return plans.forecast_test(model, version, design)
        return plans.save_plan(model, version, design, self.locked_as, None).forecast

    def describe(self, value: Forecast) -> str:
        design, lift = value.design, value.lift
        interval = "" if lift.low is None else f" (90% interval {number(lift.low)} to {number(lift.high)})"
        lines = [
            f"Flight: {design.start} to {design.end}",
            f"Spend on {design.channel}: {change(design.change)} from a usual {number(design.spend)}",
            f"Predicted lift: {number(lift.mean)}{interval}",
            f"Power: {percent(value.power)}; 80% takes a lift of {number(value.detectable_lift)}",
            f"Carryover captured: {percent(value.carryover_share)}",
            *(
                f"SD of {NARROWED[name]}: {number(sd.before)} to {number(sd.after)}, narrower by {percent(sd.share)}"
                for name, sd in value.narrowing.items()
            ),
            *value.remarks,
        ]
        return "\n".join([*lines, f"Locked as {self.locked_as}."] if self.locked_as else lines)


def _design(options: dict[str, Any]) -> Design:
    cut, rise = options["cut"], options["rise"]
    if not (0 < cut <= 1 if rise is None else rise > 0):
        raise InputError("--cut takes a percentage above 0 and up to 100, and --rise one above 0.")
    stated = {name: options[name] for name in Design.__struct_fields__ if name != "change"}
    try:
        return msgspec.convert({**stated, "change": rise or -cut}, Design)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error
