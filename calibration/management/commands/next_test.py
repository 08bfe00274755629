from argparse import ArgumentParser
from typing import Any

from calibration import selectors
from calibration.core.planning.value import Ranking
from calibration.display.numbers import money, percent, ratio
from calibration.management.base import UmpCommand, model_named
from calibration.management.describing import table
from calibration.services import budgets


class Command(UmpCommand):
    help = "Rank channels by what a test of each is expected to add to the budget split."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--number", type=int, help="a version; by default, production")

    def run(self, **options: Any) -> Ranking:
        model = model_named(options["name"])
        return budgets.ranked_tests(model, selectors.version_numbered(model, options["number"]))

    def describe(self, value: Ranking) -> str:
        if value.unavailable:
            return value.unavailable
        sign = value.currency if value.is_money else ""
        rows = [
            (c.channel, money(c.value, sign), money(c.ceiling, sign), ratio(c.cut_return.mean), percent(c.narrowing))
            for c in value.channels
        ]
        header = ("Channel", "Value of a test", "Of a perfect test", "Return on the cut", "Narrowed by")
        test = f"a {percent(value.bound)} cut whose return is read to ±{ratio(value.return_se)}"
        return f"{table(header, rows)}\n\nValues are in {value.unit or 'money'} a year, for {test}."
