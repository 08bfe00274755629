from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from calibration.contract import VersionShape, version_shape
from calibration.formats.models.choices import ModelChoices
from calibration.management.base import UmpCommand, settings_from, user_named
from calibration.management.describing import describe_version
from calibration.models import Job
from calibration.services import imports, model_uploads, runner


class Command(UmpCommand):
    help = "Import a model. Under an existing name it is a refresh, which waits for a lead."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a bundle (folder or zip), a spreadsheet or another tool's file")
        parser.add_argument("--name", required=True)
        many: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
        parser.add_argument("--contains", metavar="ID", help="tests that are inside the model already", **many)
        parser.add_argument("--set", metavar="NAME=VALUE", help="what the file does not say", **many)
        parser.add_argument("--user", help="who uploads it, for the history")

    def run(self, **options: Any) -> VersionShape:
        version = runner.run_now(self._request(options))
        admission = version.record.admission
        assert admission is not None
        waits = [f"It waits for a lead: {reason.text}" for reason in version.standing.reasons]
        self._remarks = [admission.tier_reason, admission.next_tier, *admission.remarks, *waits]
        return version_shape(version)

    def describe(self, value: VersionShape) -> str:
        return "\n".join([describe_version(value), "", *filter(None, self._remarks)])

    def _request(self, options: dict[str, Any]) -> Job:
        user = user_named(options["user"]) if options["user"] else None
        name = imports.check_name(options["name"], user)
        label = options["path"].resolve().name
        choices = ModelChoices.from_settings(settings_from(options["set"]))
        imported = model_uploads.read_upload(options["path"], label, choices, name, user)
        return imports.request_import(name, imported, user=user, label=label, contains=options["contains"], wake=False)
