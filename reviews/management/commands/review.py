from argparse import ArgumentParser
from typing import Any, get_args

import msgspec
from django.http import Http404

from calibration import selectors
from calibration.contract import VersionShape, version_shape
from calibration.core.base import Route
from calibration.core.errors import InputError
from calibration.core.options import CycleOptions, Overlap
from calibration.management.base import UmpCommand, model_named, settings_from, user_named
from calibration.management.describing import describe_version
from calibration.models import Version
from calibration.services import runner
from reviews import services
from reviews.models import Decision

CYCLE_CHANGES = ("route", "procedure", "overlap")
TEST_CHANGES = ("full_weight", "leave_out", "set")
ONLY_FOR = {**dict.fromkeys((*CYCLE_CHANGES, *TEST_CHANGES), "revise"), "reject": "revert"}


class Command(UmpCommand):
    help = "Confirm, revise or revert a version, as a lead and with a reason."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("number", type=int)
        parser.add_argument("action", choices=Decision.Action.values)
        parser.add_argument("--user", required=True)
        parser.add_argument("--reason", required=True)
        many: dict[str, Any] = {"action": "extend", "nargs": "+"}
        revise = parser.add_argument_group("revise")
        revise.add_argument("--full-weight", metavar="ID", help="enter without the robust mixture", **many)
        revise.add_argument("--leave-out", metavar="ID", **many)
        revise.add_argument("--set", metavar="ID.FIELD=VALUE", help="such as t1.se_widening=2", **many)
        revise.add_argument("--route", type=str.upper, choices=get_args(Route))
        revise.add_argument("--procedure", type=str.upper, choices=["BH", "BY"])
        revise.add_argument("--overlap", choices=get_args(Overlap))
        parser.add_argument_group("revert").add_argument(
            "--reject", metavar="ID", action="extend", nargs="*", help="by default the flagged tests; alone, none"
        )

    def run(self, **options: Any) -> VersionShape:
        for option, action in ONLY_FOR.items():
            if options[option] is not None and options["action"] != action:
                raise InputError(f"--{option.replace('_', '-')} goes with {action}, not with {options['action']}.")
        version = selectors.version_numbered(model_named(options["name"]), options["number"])
        try:
            decision = self._decide(version, options)
        except Http404:
            raise InputError(f"{options['user']} is not a member of '{options['name']}'.") from None
        if decision.job:
            return version_shape(runner.run_now(decision.job))
        return version_shape(selectors.production_of(decision.version.model))

    def describe(self, value: VersionShape) -> str:
        return describe_version(value)

    def _decide(self, version: Version, options: dict[str, Any]) -> Decision:
        user, reason = user_named(options["user"]), options["reason"]
        if options["action"] == Decision.Action.CONFIRM:
            return services.confirm(version, user, reason, wake=False)
        if options["action"] == Decision.Action.REVISE:
            return services.revise(version, user, reason, _revised_options(version, options), wake=False)
        return services.revert(version, user, reason, options["reject"])


def _revised_options(version: Version, options: dict[str, Any]) -> CycleOptions:
    """The version's own options, with the changes on top."""
    revised = msgspec.to_builtins(version.record.inputs.options)
    revised |= {name: options[name] for name in CYCLE_CHANGES if options[name]}
    changes: list[tuple[str, str, object]] = [
        (test_id, field, True) for field in ("full_weight", "leave_out") for test_id in options[field] or ()
    ]
    for target, value in settings_from(options["set"] or ()).items():
        test_id, _, field = target.rpartition(".")
        changes.append((test_id, field, value.split("+") if field == "channels" else value))
    for test_id, field, change in changes:
        revised["adjustments"].setdefault(test_id, {})[field] = change
    try:
        return msgspec.convert(revised, CycleOptions, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"--set cannot be used as given: {error}") from None
