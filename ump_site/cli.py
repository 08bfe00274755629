"""The `ump` script: Django's command line, with the store set up on first use."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands

OUR_APPS = {"calibration", "reviews", "ump_site"}
DJANGO_COMMANDS_THAT_NEED_A_STORE = {"changepassword", "createsuperuser", "runserver", "shell"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "ump_site.settings"
    try:
        django.setup()
        if _needs_store(sys.argv[1:]):
            from ump_site.schema import ensure_schema

            ensure_schema()
    except ImproperlyConfigured as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    execute_from_command_line(sys.argv)


def _needs_store(arguments: list[str]) -> bool:
    if not arguments or {"-h", "--help"} & set(arguments):
        return False
    command = arguments[0]
    return command in DJANGO_COMMANDS_THAT_NEED_A_STORE or get_commands().get(command) in OUR_APPS
