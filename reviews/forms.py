"""What a lead fills in: the decision, a revision's changes, a comment and the queue's filters."""

from typing import Any

import msgspec
from django import forms

from calibration.core.errors import unknown
from calibration.core.options import Adjustment
from calibration.core.record import ModelFacts, TestResult
from calibration.display import labels, story

MAPPING_FIELDS = ("channels", "geo_share", "placement_share", "accept_unrepresentative")


class DecisionForm(forms.Form):
    # The browser's own check is off, since the same form also leads on to the revision page.
    use_required_attribute = False

    reason = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        help_text="Goes into the log with your name.",
        error_messages={"required": "Give a reason for the decision."},
    )


class RevisionForm(DecisionForm):
    procedure = forms.ChoiceField(
        label="Flagging among several tests",
        required=False,
        choices=[("BH", "Benjamini-Hochberg (BH)"), ("BY", "Benjamini-Yekutieli (BY)")],
    )


class PercentField(forms.FloatField):
    """Typed as 25, kept as 0.25."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(required=False, min_value=0.001, max_value=100, **settings)

    def prepare_value(self, value: Any) -> Any:
        return f"{100 * value:.10g}" if isinstance(value, float) else value

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else percent / 100


class AdjustmentForm(forms.Form):
    """How one test enters the revision."""

    weight = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[
            ("usual", "Usual: damped if it conflicts with the model"),
            ("full", "Full weight: believe the test, even if it conflicts"),
            ("none", "Leave it out of this cycle"),
        ],
    )
    se_widening = forms.FloatField(
        label="Widen its error by",
        min_value=1,
        max_value=100,
        help_text="A factor: 2 doubles the standard error.",
    )
    route = forms.ChoiceField(
        required=False, choices=[("", "As the cycle"), *((code, labels.route(code)) for code in labels.ROUTES)]
    )
    overlap = forms.ChoiceField(
        label="Flight in the training dates",
        required=False,
        choices=[("", "As the cycle"), ("excise", "Excise those dates"), ("joint", "Model it jointly")],
    )
    channels = forms.CharField(
        label="Channel",
        required=False,
        widget=forms.TextInput({"list": "channel-names"}),
        help_text="Blank keeps it. Join several with +.",
    )
    geo_share = PercentField(label="Geos’ share of the market (%)")
    placement_share = PercentField(label="Placement’s share of spend (%)")
    accept_unrepresentative = forms.BooleanField(
        label="Use it even if its geos do not represent the market", required=False
    )

    def __init__(self, data: Any, test: TestResult, current: Adjustment, facts: ModelFacts, prefix: str) -> None:
        weight = "none" if current.leave_out else "full" if current.full_weight else "usual"
        initial = msgspec.structs.asdict(current) | {"weight": weight, "channels": "+".join(current.channels)}
        super().__init__(data, initial=initial, prefix=prefix)
        self.test, self.current, self.facts = test, current, facts

    def clean_channels(self) -> tuple[str, ...]:
        typed = self.cleaned_data["channels"]
        known = {name.casefold(): name for name in self.facts.channels}
        names = [typed] if typed.casefold() in known else [part.strip() for part in typed.split("+") if part.strip()]
        for name in names:
            if name.casefold() not in known:
                raise forms.ValidationError(unknown("channel", name, self.facts.channels))
        return tuple(dict.fromkeys(known[name.casefold()] for name in names))

    @property
    def finding(self) -> str:
        return story.finding(self.test, self.facts)

    @property
    def shows_mapping(self) -> bool:
        return self.test.disposition != "applied" or any(self[name].value() for name in MAPPING_FIELDS)

    @property
    def adjustment(self) -> Adjustment:
        values = dict(self.cleaned_data)
        weight = values.pop("weight")
        values |= {"route": values["route"] or None, "overlap": values["overlap"] or None}
        return msgspec.structs.replace(self.current, full_weight=weight == "full", leave_out=weight == "none", **values)


class QueueFilter(forms.Form):
    ORDERS = {
        "oldest": ("created_at",),
        "newest": ("-created_at",),
        "money": ("stake_unit", "-money_at_stake"),  # money has no unit here, so it comes before counts
    }

    q = forms.CharField(required=False)
    model = forms.CharField(required=False)
    who = forms.ChoiceField(required=False, choices=[("me", ""), ("nobody", "")])
    sort = forms.ChoiceField(required=False, choices=[(order, "") for order in ORDERS])
