"""Forms for a model's policy and registry. The policy's are built from the type, so no threshold is left out."""

from typing import Any

from django import forms
from msgspec import inspect

from calibration.core.errors import InputError
from calibration.core.policy import Alias, Conversion, Policy, Registry, SplitRule
from calibration.core.record import ModelFacts
from calibration.display.thresholds import shown, thresholds
from calibration.formats.sheets.choices import Limits
from calibration.formats.sheets.reading import read_sheet
from calibration.registry_rules import MAX_NAME_LENGTH, own_names
from calibration.services.policies import MAX_REASON_LENGTH

SHARES_LIMITS = Limits(size=20_000_000, rows=50_000, columns=200)


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=MAX_REASON_LENGTH,
        widget=forms.Textarea({"rows": 2}),
        help_text="Goes in the log, with your name.",
    )

    def order_fields(self, field_order: Any) -> None:
        self.fields["reason"] = self.fields.pop("reason")


class PolicyForm(ReasonForm):
    """Each field carries the value that the page showed, so only what this lead edited is saved."""

    def __init__(self, data: Any, policy: Policy) -> None:
        super().__init__(data)
        self.thresholds = thresholds(policy)
        for threshold, _ in self.thresholds:
            self.fields[threshold.name] = _field(
                threshold.kind,
                label=threshold.title,
                help_text=threshold.description,
                initial=getattr(policy, threshold.name),
                show_hidden_initial=True,
            )

    def sections(self) -> list[tuple[str, list[dict[str, Any]]]]:
        grouped: dict[str, list[dict[str, Any]]] = {}
        for threshold, value in self.thresholds:
            row = {"field": self[threshold.name], "value": value, "default": threshold.default}
            grouped.setdefault(threshold.section, []).append(row | {"changed": value != threshold.default})
        return list(grouped.items())

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data if name != "reason"}


def _field(kind: inspect.Type, **about: Any) -> forms.Field:
    if isinstance(kind, inspect.BoolType):
        return forms.BooleanField(required=False, **about)
    if isinstance(kind, inspect.LiteralType):
        return forms.ChoiceField(choices=_choices(kind), **about)
    if isinstance(kind, inspect.VarTupleType):
        widget = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(choices=_choices(kind.item_type), required=False, widget=widget, **about)
    assert isinstance(kind, inspect.IntType | inspect.FloatType)
    number = forms.IntegerField if isinstance(kind, inspect.IntType) else forms.FloatField

    def strictly_within(value: float) -> None:
        if kind.gt is not None and value <= kind.gt:
            raise forms.ValidationError(f"Must be more than {kind.gt:g}.")
        if kind.lt is not None and value >= kind.lt:
            raise forms.ValidationError(f"Must be less than {kind.lt:g}.")

    return number(min_value=kind.ge, max_value=kind.le, validators=[strictly_within], **about)  # type: ignore[arg-type]


def _choices(kind: Any) -> list[tuple[str, str]]:
    return [(value, shown(value)) for value in kind.values]


def _above_zero(value: float) -> None:
    if value <= 0:
        raise forms.ValidationError("Must be more than 0.")


class EntryForm(ReasonForm):
    def __init__(self, data: Any, facts: ModelFacts, registry: Registry) -> None:
        super().__init__(data)
        self.adapt(facts, registry)

    def adapt(self, facts: ModelFacts, registry: Registry) -> None:
        """Offer the model's own names."""
        raise NotImplementedError

    def entry(self) -> Alias | Conversion | SplitRule:
        raise NotImplementedError


class AliasForm(EntryForm):
    name = forms.CharField(label="Name in test files", max_length=MAX_NAME_LENGTH)
    target = forms.ChoiceField(label="Means")

    def adapt(self, facts: ModelFacts, registry: Registry) -> None:
        groups = [
            (kind.capitalize(), [(f"{kind}:{name}", name) for name in names])
            for kind, names in own_names(facts, registry).items()
            if names
        ]
        self.fields["target"].choices = [("", "Choose…"), *groups]  # type: ignore[attr-defined]

    def entry(self) -> Alias:
        kind, _, target = self.cleaned_data["target"].partition(":")
        return Alias(kind, self.cleaned_data["name"], target)


class ConversionForm(EntryForm):
    name = forms.CharField(label="One of", max_length=MAX_NAME_LENGTH, help_text="As tests write it: orders, EUR.")
    factor = forms.FloatField(label="Is worth", validators=[_above_zero], max_value=1e12)
    kind = forms.ChoiceField(label="Of the model's")
    exact = forms.BooleanField(
        label="The factor is known exactly",
        required=False,
        help_text="Otherwise it is an assumption: the test's error is widened and a lead reviews the result.",
    )

    def adapt(self, facts: ModelFacts, registry: Registry) -> None:
        choices = [
            ("outcome", f"Outcome: {facts.outcome.name}"),
            ("currency", f"Currency: {facts.currency or 'unnamed'}"),
        ]
        self.fields["kind"].choices = choices  # type: ignore[attr-defined]

    def entry(self) -> Conversion:
        return Conversion(**{name: self.cleaned_data[name] for name in Conversion.__struct_fields__})


class SplitRuleForm(EntryForm):
    channel = forms.ChoiceField()
    placement = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="As tests write it: Reels, brand search.")
    percent = forms.FloatField(
        label="Share of the channel's spend, in percent", validators=[_above_zero], max_value=100
    )

    def adapt(self, facts: ModelFacts, registry: Registry) -> None:
        choices = [("", "Choose…"), *((name, name) for name in facts.channels)]
        self.fields["channel"].choices = choices  # type: ignore[attr-defined]

    def entry(self) -> SplitRule:
        return SplitRule(
            self.cleaned_data["channel"], self.cleaned_data["placement"], self.cleaned_data["percent"] / 100
        )


class GeoSharesForm(ReasonForm):
    table = forms.CharField(
        label="Paste a table",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "placeholder": "geo,share\nNorth,18%\nSouth,22%"}),
        help_text="Two columns, headed geo and share. Write a share as 18% or as 0.18.",
    )
    file = forms.FileField(label="Or upload it as CSV or XLSX", required=False)

    def shares(self) -> dict[str, float]:
        file, pasted = self.cleaned_data["file"], self.cleaned_data["table"]
        if bool(file) == bool(pasted.strip()):
            raise InputError("Either paste a table or choose a file.")
        if file:
            SHARES_LIMITS.check_size(file.size, file.name)
        source, name = (file.read(), file.name) if file else (pasted, "the pasted table")
        sheet = read_sheet(source, name, expect=("geo", "share"), limits=SHARES_LIMITS)
        geo, share = sheet.find("geo", "region", "market"), sheet.find("share", "geo_share", "market_share")
        if not (geo and share):
            raise InputError(f"{name}: the header must name the columns geo and share.")
        shares, problems = {}, []
        for index, (place, value) in enumerate(zip(sheet.texts(geo), sheet.numbers(share), strict=True)):
            if not place or place in shares:
                problems.append(
                    sheet.problem(f"'{place}' is listed twice." if place else "The geo is blank.", index, geo)
                )
            elif not 0 < value <= 1:
                problems.append(sheet.problem(f"{value:g} is not a share. Write 18% or 0.18.", index, share))
            shares[place] = float(value)
        if problems:
            raise InputError(*problems)
        return shares
