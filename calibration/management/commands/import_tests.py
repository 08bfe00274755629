import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import msgspec

from calibration.core.errors import InputError
from calibration.core.evidence import obstacle
from calibration.display.sentences import restate
from calibration.management.base import UmpCommand, model_named, settings_from, user_named
from calibration.services import test_results

STANDING = {"new": "added", "same": "already in the library", "retired": "corrected or withdrawn earlier, and left so"}


class Command(UmpCommand):
    help = "Add test results to a model's library, from our table or another tool's output."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="CSV, XLSX, JSON or a printed summary; - is standard input")
        parser.add_argument("--model", required=True, metavar="NAME")
        parser.add_argument(
            "--set", nargs="+", action="extend", default=[], metavar="COLUMN=VALUE", help="supply what the file lacks"
        )
        parser.add_argument("--user", help="who uploads them")
        parser.add_argument("--accept-alias", action="store_true", help="record the tests' outcome as the model's own")
        parser.add_argument("--dry-run", action="store_true", help="restate the tests and store nothing")

    def run(self, **options: Any) -> list[dict[str, Any]]:
        model = model_named(options["model"])
        user = user_named(options["user"]) if options["user"] else None
        source = sys.stdin.buffer.read() if options["file"] == "-" else Path(options["file"])
        preview = test_results.preview(model, source, settings=settings_from(options["set"]))
        self.reading, self.dry_run, self.offers = preview.reading, options["dry_run"], preview.reading.aliases
        if options["accept_alias"] and len(self.offers) > 1:
            raise InputError("The file names several other outcomes. Record the right one on the model's policy page.")
        entries = preview.checked() if self.dry_run else test_results.store(model, preview, user=user)
        if options["accept_alias"] and self.offers and not self.dry_run:
            test_results.accept_alias(model, preview, self.offers[0], user=user)
            self.offers = ()
        facts, policy, registry = test_results.facts_of(model), model.policy, model.registry
        return [
            msgspec.to_builtins(entry.test)
            | {
                "novelty": entry.novelty,
                "sentence": restate(entry.test, facts),
                "obstacle": obstacle(entry.test, facts, policy, registry),
            }
            for entry in entries
        ]

    def describe(self, value: list[dict[str, Any]]) -> str:
        standing = STANDING | {"new": "would be added"} if self.dry_run else STANDING
        lines = [f"Read as: {self.reading.title}.", *self.reading.remarks]
        for test in value:
            lines.append(f"{test['test_id']} ({standing[test['novelty']]}): {test['sentence']}")
            lines += [f"  {note['text']}" for note in test["notes"]]
            lines += [f"  {test['obstacle']}"] if test["obstacle"] else []
        lines += [
            f"If '{alias.name}' is the model's '{alias.target}', run this again with --accept-alias to record that."
            for alias in self.offers
        ]
        return "\n".join(lines)
