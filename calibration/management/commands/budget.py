from argparse import ArgumentParser
from typing import Any

from calibration.core.errors import InputError
from calibration.core.planning.budget import BudgetImpact, Limit
from calibration.core.record import Figure
from calibration.display.numbers import change, money
from calibration.management.base import UmpCommand, model_named
from calibration.management.describing import table
from calibration.management.planning_options import percentage
from calibration.services import budgets


class Command(UmpCommand):
    help = "Compare the best split of a year's budget under two versions."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--before", type=int, metavar="N", help="by default, the parent of --after")
        parser.add_argument("--after", type=int, metavar="N", help="by default, production")
        parser.add_argument("--bound", type=percentage, metavar="PERCENT", help="how far any channel may move")
        parser.add_argument(
            "--limit", action="append", default=[], metavar="CHANNEL=LOW:HIGH", help="in percent, as in tv=-10:50"
        )

    def run(self, **options: Any) -> BudgetImpact:
        model = model_named(options["name"])
        self.versions = budgets.versions_to_compare(model, options["before"], options["after"])
        return budgets.compare_budgets(model, *self.versions, options["bound"], dict(map(_limit, options["limit"])))

    def describe(self, value: BudgetImpact) -> str:
        if not (value.cost and value.reverse_cost):
            return value.unavailable
        before, after = self.versions
        rows = [
            (
                plan.name,
                money(plan.current, value.currency),
                f"{money(plan.before, value.currency)} ({change(plan.change_before)})",
                f"{money(plan.after, value.currency)} ({change(plan.change_after)})",
            )
            for plan in value.channels
        ]
        return "\n".join(
            [
                table(("Spend a year", "Today", f"Best under {before}", f"Best under {after}"), rows),
                "",
                f"{money(value.moved, value.currency)} of {money(value.budget, value.currency)} would move.",
                f"Planning on {before} if {after} is right costs {_cost(value.cost, value)}.",
                f"Planning on {after} if {before} is right costs {_cost(value.reverse_cost, value)}.",
                *([] if value.is_money else [f"The outcome, {value.unit}, is not known to be money."]),
                *value.remarks,
            ]
        )


def _limit(text: str) -> tuple[str, Limit]:
    channel, _, bounds = text.rpartition("=")
    try:
        low, high = map(percentage, bounds.split(":"))
    except ValueError:
        raise InputError(f"--limit takes CHANNEL=LOW:HIGH in percent, as in tv=-10:50, not '{text}'.") from None
    return channel, Limit(low, high)


def _cost(cost: Figure, impact: BudgetImpact) -> str:
    sign, unit = (impact.currency, "") if impact.is_money else ("", f" {impact.unit}")
    interval = "" if cost.low is None else f" (90% interval {money(cost.low, sign)} to {money(cost.high, sign)})"
    return f"{money(cost.mean, sign)}{unit} a year{interval}"
