import io
import json

import pytest
from django.core.management import call_command


@pytest.fixture
def ump():
    """Runs a command for its JSON, and first, unless it stores something, for its plain words."""

    def run(*arguments):
        if "--lock" not in arguments:
            call_command(*arguments, stdout=io.StringIO(), stderr=io.StringIO())
        printed = io.StringIO()
        call_command(*arguments, "--json", stdout=printed, stderr=io.StringIO())
        return json.loads(printed.getvalue())

    return run
