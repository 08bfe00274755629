"""The `ump` script: Django's command line, with the store set up on first use."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands

OUR_APPS = {"calibration", "reviews", "ump_site"}
DJANGO_COMMANDS_THAT_NEED_A_STORE = {"changepassword", "createsuperuser", "runserver", "shell"}

_FOR_A_COLLECTOR = {"UMP_LOG_FORMAT": "json", "UMP_LOG_LEVEL": "INFO"}
_FOR_A_TERMINAL = {"UMP_LOG_FORMAT": "text", "UMP_LOG_LEVEL": "WARNING"}
DEFAULT_ENVIRONMENTS = {
    "web": _FOR_A_COLLECTOR,
    "worker": _FOR_A_COLLECTOR,
    "serve": _FOR_A_TERMINAL,
    # History cannot be deleted, so the demo's stays out of the store that real work defaults to.
    "demo": _FOR_A_TERMINAL | {"UMP_DATA_DIR": "ump-demo"},
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "ump_site.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    for name, value in DEFAULT_ENVIRONMENTS.get(command, {}).items():
        os.environ[name] = os.environ.get(name) or value
    try:
        django.setup()
        if _needs_store(command) and not {"-h", "--help"} & set(sys.argv):
            from ump_site.schema import ensure_schema

            ensure_schema()
    except ImproperlyConfigured as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    execute_from_command_line(sys.argv)


def _needs_store(command: str) -> bool:
    return command in DJANGO_COMMANDS_THAT_NEED_A_STORE or get_commands().get(command) in OUR_APPS
