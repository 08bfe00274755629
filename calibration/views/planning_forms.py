"""Forms for the budget and next-test pages. People type percentages; the core takes shares."""

from collections.abc import Sequence
from typing import Any

from django import forms

from calibration.core.planning import budget, design
from calibration.core.planning.budget import Limit
from calibration.core.record import ModelFacts
from calibration.display.cursor import LARGEST_KEY
from calibration.services.plans import MAX_ID_LENGTH


def _version_field(label: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=1, max_value=LARGEST_KEY, required=False)


def _amount_field(label: str, **settings: Any) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=design.SMALLEST_AMOUNT, max_value=design.LARGEST_AMOUNT, **settings)


class VersionsForm(forms.Form):
    before = _version_field("Compare version")
    after = _version_field("With version")


class BoundsForm(forms.Form):
    """Fields go by position, as channel names could make the address too long."""

    def __init__(self, query: Any, channels: Sequence[str], bound: float) -> None:
        super().__init__(query if "low_0" in query else None)
        self.channels = channels
        for index, channel in enumerate(channels):
            for side, word, sign in (("low", "Least", -1), ("high", "Most", 1)):
                self.fields[f"{side}_{index}"] = forms.FloatField(
                    min_value=-100,
                    max_value=100 * budget.MOST_CHANGE,
                    initial=f"{sign * 100 * bound:g}",
                    widget=forms.NumberInput({"aria-label": f"{word} change in {channel}, percent"}),
                )

    def rows(self) -> list[tuple[str, forms.BoundField, forms.BoundField]]:
        return [(name, self[f"low_{index}"], self[f"high_{index}"]) for index, name in enumerate(self.channels)]

    def limits(self) -> dict[str, Limit]:
        values = self.cleaned_data
        return {name: Limit(values[low.name] / 100, values[high.name] / 100) for name, low, high in self.rows()}


class DesignForm(forms.Form):
    channel = forms.ChoiceField()
    change = forms.FloatField(
        label="Change in spend, %",
        min_value=-100,
        max_value=100 * design.MOST_CHANGE,
        help_text="−30 is a cut, −100 a holdout, 50 a heavy-up.",
    )
    start = forms.DateField(label="First day", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    weeks = forms.IntegerField(label="Weeks of flight", min_value=1, max_value=design.MOST_WEEKS)
    cooldown_days = forms.IntegerField(
        label="Cool-down, days",
        min_value=0,
        max_value=design.MOST_COOLDOWN_DAYS,
        help_text="Measured after the flight ends.",
    )
    se = _amount_field("Expected standard error", help_text="Of the total lift, from a power analysis or a past test.")
    spend = _amount_field(
        "Usual spend", required=False, help_text="In the tested geos over the flight. Blank takes last year's rate."
    )
    geos = forms.CharField(required=False, help_text="Names joined by |. Blank is the whole market.")
    geo_share = forms.FloatField(
        label="Their share of the market, %",
        min_value=0.01,
        max_value=100,
        required=False,
        help_text="Blank takes the registered geo shares.",
    )
    test_id = forms.CharField(
        label="Test id", max_length=MAX_ID_LENGTH, required=False, help_text="The id that its result will have."
    )
    version = forms.IntegerField(min_value=1, max_value=LARGEST_KEY, widget=forms.HiddenInput)

    def __init__(self, facts: ModelFacts, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["channel"] = forms.ChoiceField(choices=[(name, name) for name in facts.channels])
        if facts.geos:
            self.fields["geos"] = forms.MultipleChoiceField(
                choices=[(name, name) for name in facts.geos], required=False, help_text="None chosen is all of them."
            )
            del self.fields["geo_share"]

    def design_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name != "test_id"]

    def submitted_design(self) -> list[tuple[str, str]]:
        names = [name for name in self.fields if name != "test_id"]
        return [(name, value) for name in names for value in self.data.getlist(name)]  # type: ignore[attr-defined]

    def design(self) -> design.Design:
        values = self.cleaned_data
        geos = values["geos"]
        if isinstance(geos, str):
            geos = [name.strip() for name in geos.split("|") if name.strip()]
        share = values.get("geo_share")
        plain = {name: values[name] for name in ("channel", "start", "weeks", "cooldown_days", "se", "spend")}
        return design.Design(**plain, change=values["change"] / 100, geos=tuple(geos), geo_share=share and share / 100)
