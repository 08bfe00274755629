from argparse import ArgumentParser
from typing import Any

from calibration import selectors
from calibration.management.base import UmpCommand, model_named
from reviews.audit.agreement import Value
from reviews.audit.replay import Replay, replay

DIFFERENCES_SHOWN = 20
VERDICTS = {
    "identical": "agrees with its record: all {compared} figures and decisions are the same",
    "within_sampling_error": "agrees with its record within sampling error: {differing} of {compared} figures moved",
    "differs": "does NOT agree with its record: {differing} of {compared} figures and decisions differ",
}


class Command(UmpCommand):
    help = "Run the work behind a version again from its stored inputs. Stores nothing; exits 1 if it disagrees."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("number", type=int, nargs="?", help="the version (default: production)")

    def run(self, **options: Any) -> Replay:
        return replay(selectors.version_numbered(model_named(options["name"]), options["number"]))

    def describe(self, value: Replay) -> str:
        agreement = value.agreement
        verdict = VERDICTS[agreement.verdict].format(compared=agreement.compared, differing=len(agreement.differences))
        lines = [f"Run again, version {value.version} of {value.model} {verdict}."]
        unexplained = [difference for difference in agreement.differences if not difference.sampling_error]
        for difference in unexplained[:DIFFERENCES_SHOWN]:
            lines.append(f"  {difference.subject}: was {_shown(difference.stored)}, now {_shown(difference.replayed)}")
        if len(unexplained) > DIFFERENCES_SHOWN:
            lines.append("  --json lists them all.")
        lines += [
            f"It was made with {name} {then}; this is {now}." for name, (then, now) in value.libraries_changed.items()
        ]
        return "\n".join(lines)

    def failure(self, value: Replay) -> str:
        return "" if value.agrees else "The replay disagrees with the record."


def _shown(value: Value) -> str:
    return f"{value:.8g}" if isinstance(value, float) else repr(value)
