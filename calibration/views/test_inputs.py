"""Form inputs for the fields of the test table."""

import hashlib
from collections.abc import Iterable

from django import forms

from calibration.core.experiment import Experiment
from calibration.formats.tests.fields import FIELDS
from calibration.models.base import to_json


def input_for(name: str, label: str = "", hint: str | None = None) -> forms.CharField:
    """It takes any text: the table's own reader does the checking, so a form and a file cannot differ."""
    field = FIELDS[name]
    widget: forms.Widget = forms.TextInput(attrs={"autocomplete": "off"})
    if field.kind == "choice":
        widget = forms.Select(choices=[("", "Choose…"), *field.choices.items()])
    elif field.kind == "date":
        widget = forms.DateInput(attrs={"type": "date"})
    elif name == "ci_level":
        widget.attrs["placeholder"] = "Such as 90%"
    elif name == "channel":
        widget.attrs["list"] = "channel-names"
    return forms.CharField(
        label=label or field.label, help_text=field.help if hint is None else hint, required=False, widget=widget
    )


def fingerprint(tests: Iterable[Experiment]) -> str:
    """Sent back with the click that stores, so that only what was previewed is stored."""
    return hashlib.sha256(to_json(list(tests)).encode()).hexdigest()
