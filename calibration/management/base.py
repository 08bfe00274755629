"""What every `ump` command shares: `--json`, plain errors, and exit codes (2 for bad input, 1 for a failure)."""

from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

import msgspec
from django.core.exceptions import PermissionDenied
from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from calibration.core.errors import InputError, unknown
from calibration.models import MarketingModel, User
from calibration.services.jobs import JobFailed
from calibration.storage import DamagedFile


class UmpCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }

    def add_options(self, parser: ArgumentParser) -> None:
        """Declare the command's own arguments."""

    def run(self, **options: Any) -> Any:
        """Do the work, and return what `--json` prints."""
        raise NotImplementedError

    def describe(self, value: Any) -> str:
        """The result in plain words."""
        return _as_json(value)

    def failure(self, value: Any) -> str:
        """Why the command should exit 1 although it has a result to print; blank if it should not."""
        return ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
        self.add_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            value = self.run(**options)
        except (InputError, PermissionDenied) as error:
            raise CommandError(str(error), returncode=2) from error
        except (JobFailed, DamagedFile, OperationalError, OSError) as error:
            raise CommandError(str(error), returncode=1) from error
        self.stdout.write(_as_json(value) if options["json"] else self.describe(value))
        if failure := self.failure(value):
            raise CommandError(failure, returncode=1)


def _as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value).decode())


def model_named(name: str) -> MarketingModel:
    model = MarketingModel.objects.filter(name=name).first()
    if model is None:
        raise InputError(unknown("model", name, MarketingModel.objects.values_list("name", flat=True)))
    return model


def user_named(name: str) -> User:
    user = User.objects.filter(username=name).first()
    if user is None:
        raise InputError(unknown("user", name, User.objects.values_list("username", flat=True)))
    return user


def settings_from(pairs: Iterable[str]) -> dict[str, str]:
    """The values of repeated `--set NAME=VALUE` options."""
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise InputError(f"--set takes NAME=VALUE, not '{pair}'.")
        settings[name.strip()] = value.strip()
    return settings
