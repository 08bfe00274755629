"""The forms of a model upload. What the second page asks depends on what the file turned out to be."""

from collections.abc import Iterable, Sequence
from typing import Any

from django import forms
from django.core.files import File
from django.http import QueryDict
from msgspec.structs import asdict

from calibration.core.errors import InputError
from calibration.core.record import ModelFacts
from calibration.formats.models.choices import CURVE_DAYS, LISTS, Columns, ColumnsNeeded, ModelChoices
from calibration.formats.models.preview import ModelPreview
from calibration.formats.sheets.choices import SETTINGS, Ambiguous
from calibration.models import User
from calibration.services import imports
from calibration.services.model_uploads import Reading

CATEGORY = "category:"


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[File]:
        return [super(FilesField, self).clean(file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    name = forms.CharField(
        max_length=imports.LONGEST_NAME,
        help_text="Under the name of an existing model, the upload is a refresh of it, which a lead reviews.",
    )
    file = FilesField(label="Model file", allow_empty_file=True)

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user

    def clean_name(self) -> str:
        try:
            return imports.check_name(self.cleaned_data["name"], self.user)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


def choices_in(data: QueryDict) -> ModelChoices:
    values: dict[str, object] = {
        key: text for key in ModelChoices.__struct_fields__ if (text := data.get(key, "").strip())
    }
    values |= {key: data.getlist(key) for key in LISTS}
    values["channels"] = data.getlist("channels") or _lines(data.get("channel_names", ""))
    named = {key.removeprefix(CATEGORY): data.get(key, "") for key in data if key.startswith(CATEGORY)}
    chosen = data.getlist("channels") or named  # a spreadsheet's channel may just have been unticked
    values["categories"] = [f"{name}:{named[name].replace(':', ' ')}" for name in chosen if name in named]
    return ModelChoices.from_values(values)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _options(names: Iterable[str], blank: str = "") -> list[tuple[str, str]]:
    return [("", blank)] * bool(blank) + [(name, name) for name in names]


def _select(label: str, options: Sequence[tuple[str, str]], help_text: str = "") -> forms.Field:
    return forms.ChoiceField(label=label, choices=options, help_text=help_text, required=False)


def _ticks(label: str, names: Iterable[str], help_text: str = "") -> forms.Field:
    return forms.MultipleChoiceField(
        label=label, choices=_options(names), help_text=help_text, required=False, widget=forms.CheckboxSelectMultiple
    )


def _text(label: str, help_text: str = "", rows: int = 0) -> forms.Field:
    widget = forms.Textarea(attrs={"rows": rows}) if rows else None
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


def _count(label: str, help_text: str) -> forms.Field:
    return forms.IntegerField(label=label, help_text=help_text, min_value=0, required=False)


class ChoicesForm(forms.Form):
    """For display only: `choices_in` reads the answers, since the fields are not known until the file is read."""

    def __init__(self, choices: ModelChoices, reading: Reading, preview: ModelPreview | None) -> None:
        is_open = isinstance(reading.question, ColumnsNeeded) and not choices.date
        shown = reading.question.suggestion if is_open and isinstance(reading.question, ColumnsNeeded) else choices
        super().__init__(initial=asdict(shown) | {"channel_names": "\n".join(choices.channels)})
        self.groups: dict[str, list[forms.BoundField]] = {}
        self._add("kept", {name: forms.CharField(required=False, widget=forms.HiddenInput) for name in SETTINGS})
        if isinstance(reading.error, Ambiguous):
            self._ask(reading.error)
        if isinstance(reading.question, ColumnsNeeded):
            self._add_columns(reading.question.columns)
        elif reading.question:
            self._add("needed", {"outcome": _text("Outcome", "What the model explains, such as revenue.")})
            self._add("needed", {"channel_names": _text("Channels", "One on each line.", rows=5)})
        self._add_details(preview, has_question=reading.question is not None)
        if preview:
            self._suggest(preview.facts)

    def _add(self, group: str, fields: dict[str, forms.Field]) -> None:
        self.fields |= fields
        self.groups.setdefault(group, []).extend(forms.BoundField(self, field, name) for name, field in fields.items())

    def _ask(self, ambiguous: Ambiguous) -> None:
        self.groups["kept"] = [field for field in self.groups["kept"] if field.name != ambiguous.setting]
        options = [(value, f"{value}: {meaning}") for value, meaning in ambiguous.options.items()]
        field = forms.ChoiceField(label=str(ambiguous.question), choices=options, widget=forms.RadioSelect)
        self._add("asked", {ambiguous.setting: field})

    def _add_columns(self, columns: Columns) -> None:
        numbers, words = columns.numbers, columns.texts
        places = {
            "date": _select("Date", _options(dict.fromkeys((*columns.dates, self.initial["date"])))),
            "geo": _select("Geo", _options((*words, *numbers), "None: the rows are national")),
            "outcome": _select("Outcome", _options(numbers, "Choose…"), "What the model should explain."),
            "value_per_outcome": _select(
                "Revenue per unit of outcome", _options(numbers, "None"), "Turns a count, such as orders, into money."
            ),
        }
        self._add("places", places)
        self._add("parts", {"channels": _ticks("Channels", numbers, "Each paid channel's spend.")})
        controls = "What else moves the outcome and is not caused by ads: prices, holidays, competitors."
        self._add("parts", {"controls": _ticks("Controls", (*numbers, *words), controls)})
        shape = {
            "seasonality": _count("Yearly waves", "Blank suits the length of the data."),
            "trend": _count("Pieces of the trend", "Blank is two a year."),
            "max_lag": _count("Longest carryover", "In periods. Blank is 8 weeks, or 28 days."),
        }
        self._add("shape", shape)

    def _add_details(self, preview: ModelPreview | None, has_question: bool) -> None:
        details = (
            {}
            if has_question
            else {"outcome": _text("Outcome", "What the contributions above are in, as your tests name it.")}
        )
        details |= {
            "currency": _text("Currency of the spend", "A code, such as USD. Amounts are then shown as money."),
            "unit": _text("Unit of the outcome", "The currency's code if it is money, or a word such as orders."),
        }
        families = [("sales", "Sales"), ("brand", "Brand, such as awareness")]
        details["family"] = _select(
            "Kind of outcome", families if preview else [("", "Sales, unless the model has another already"), *families]
        )
        if preview and preview.tier == "C":
            periods = _options(CURVE_DAYS, "As the table says, if it does")
            details["period"] = _select("Spend and response are per", periods)
        if isinstance(self.fields.get("date"), forms.ChoiceField) or (preview and preview.facts.training_dates):
            marks = [("start", "The first day of its period"), ("end", "The last day of its period")]
            details["dates_mark"] = _select("Each date in the file is", marks)
        self._add("details", details)
        if preview and preview.tier == "A":
            self._add("categories", {CATEGORY + name: _text(name) for name in preview.channels})

    def _suggest(self, facts: ModelFacts) -> None:
        """Fill in what is still blank with what was understood."""
        known = {"currency": facts.currency, "unit": facts.outcome.unit, "family": facts.outcome.family}
        known |= {"outcome": facts.outcome.name} if "date" not in self.fields else {}
        known |= {CATEGORY + name: category for name, category in facts.categories.items()}
        self.initial.update({name: value for name, value in known.items() if not self.initial.get(name)})


class ImportForm(forms.Form):
    holds_tests = forms.ChoiceField(
        label="Are there tests to declare as inside this model?",
        choices=[("no", "No"), ("yes", "Yes, those given here")],
        widget=forms.RadioSelect,
        error_messages={"required": "Say whether any test is already inside, so that none is counted twice."},
    )
    known_tests = _ticks("Tests of this model that are inside the upload", ())
    other_tests = _text(
        "Ids of tests that are inside", "One on each line, as they are or will be in the test table.", 3
    )
    restricted = forms.BooleanField(label="Only members can see this model", required=False)
    members = forms.ModelMultipleChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        required=False,
        help_text="You are one. Add a lead, or nobody can review it.",
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, data: QueryDict | None, known: Sequence[str], initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial, use_required_attribute=False)
        self.fields["known_tests"] = _ticks(str(self.fields["known_tests"].label), known)

    @property
    def contains(self) -> list[str]:
        return [*self.cleaned_data.get("known_tests", ()), *_lines(self.cleaned_data.get("other_tests", ""))]

    def clean(self) -> dict[str, Any]:
        answer = self.cleaned_data.get("holds_tests")
        if answer == "yes" and not self.contains:
            self.add_error("other_tests", "Name the tests that are inside.")
        if answer == "no" and self.contains:
            self.add_error("holds_tests", "You answered no, but named tests. Change one or the other.")
        return self.cleaned_data
