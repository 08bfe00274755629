"""The inputs of an upload's preview: what the file lacks, what was answered before, and the column mapping."""

from collections.abc import Mapping
from dataclasses import dataclass

from django import forms

from calibration.formats.sheets.choices import Ambiguous
from calibration.formats.tests.answers import COLUMN_PREFIX
from calibration.formats.tests.fields import COLUMNS, FIELDS
from calibration.formats.tests.reading import Reading
from calibration.formats.tests.rows import Question
from calibration.views.test_inputs import input_for

PREFIX = "set"
MOST_ROW_INPUTS = 30
OWN_TO_A_ROW = ("test_id", "estimate", "se", "spend", "spend_change", "geos", "baseline", "scale", "ci_low", "ci_high")
OFTEN_DIFFERENT = ("channel", "start", "end", "design")
DETAILS = ("design", "cooldown_days", "geos", "control_geos", "geo_share", "outcome", "placement", "se_widening")
MAIN_COLUMNS = (*COLUMNS[: COLUMNS.index("control_geos")], "outcome")
READINGS = {"date_order": "Order of dates", "decimal": "Decimal mark", "worksheet": "Worksheet", "metric": "Result"}
MEANINGS = {"dmy": "Day first", "mdy": "Month first", "point": "Point", "comma": "Comma"}


def settings_in(posted: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(f"{PREFIX}-"): posted[key] for key in posted if key.startswith(f"{PREFIX}-")}


def _row_label(number: int, label: str | None) -> str:
    return f"Row {number} ({label[:40]})" if label else f"Row {number}"


@dataclass(frozen=True)
class Group:
    """The inputs for one field: one for the whole table, some for single rows, or both."""

    label: str
    why: str
    whole: forms.BoundField | None
    rows: list[forms.BoundField]

    @property
    def has_row_answers(self) -> bool:
        return any(row.value() for row in self.rows)


class AnswerForm(forms.Form):
    """Never validated: it only shows the settings, which the reader checks."""

    prefix = PREFIX

    def __init__(self, settings: Mapping[str, str], reading: Reading | None, ambiguous: Ambiguous | None) -> None:
        super().__init__(initial=dict(settings))
        self.readings = [self._reading(name, ambiguous) for name in READINGS if self._is_open(name, ambiguous)]
        questions = {question.field: question for question in reading.questions} if reading else {}
        groups = (self._group(name, questions.get(name), reading) for name in FIELDS)
        self.groups = [group for group in groups if group.whole is not None or group.rows]
        self.details: list[forms.BoundField] = []
        self.columns: list[forms.BoundField] = []
        self.other_columns: list[forms.BoundField] = []
        # Choices of column survive a step at which no reading could be made.
        self.carried = {f"{PREFIX}-{key}": value for key, value in settings.items() if key.startswith(COLUMN_PREFIX)}
        if reading and reading.is_mapped:
            self._add_columns(reading)
        if reading and reading.unconfirmed is None:
            names = ("test_id", *DETAILS) if len(reading.labels) == 1 else DETAILS
            unasked = [name for name in names if name not in reading.columns and name not in self.fields]
            self.details = [self._add(name, input_for(name)) for name in unasked]

    def _add(self, key: str, field: forms.Field) -> forms.BoundField:
        self.fields[key] = field
        return self[key]

    def _is_open(self, name: str, ambiguous: Ambiguous | None) -> bool:
        return bool(self.initial.get(name) or (ambiguous and ambiguous.setting == name))

    def _reading(self, name: str, ambiguous: Ambiguous | None) -> forms.BoundField:
        field = forms.ChoiceField(label=READINGS[name], required=False)
        if ambiguous and ambiguous.setting == name:
            field.widget = forms.RadioSelect()
            field.choices = [(key, f"{MEANINGS.get(key, key)}: {text}") for key, text in ambiguous.options.items()]
        else:
            field.choices = [
                (self.initial[name], MEANINGS.get(self.initial[name], self.initial[name])),
                ("", "Ask again"),
            ]
        return self._add(name, field)

    def _group(self, name: str, question: Question | None, reading: Reading | None) -> Group:
        answered = [
            key.partition("@")[2] for key, value in self.initial.items() if value and key.startswith(f"{name}@")
        ]
        rows = {int(number) for number in answered if number.isascii() and number.isdigit() and len(number) < 9}
        whole = bool(self.initial.get(name))
        if question:
            several = len(question.rows) > 1
            whole = whole or (question.of_all_rows and not (several and name in OWN_TO_A_ROW))
            if not whole or (several and name in OFTEN_DIFFERENT):
                rows |= set(question.rows[:MOST_ROW_INPUTS])
        labels = reading.labels if reading else {}
        why = (question and question.why) or FIELDS[name].help
        return Group(
            label=FIELDS[name].label,
            why=why,
            whole=self._add(name, input_for(name, hint=why)) if whole else None,
            rows=[
                self._add(f"{name}@{row}", input_for(name, _row_label(row, labels.get(row)), hint=""))
                for row in sorted(rows)
            ],
        )

    def _add_columns(self, reading: Reading) -> None:
        self.carried = {}
        choices = [("", "Not in this file"), *((column, column) for column in reading.sheet.columns)]
        for name in COLUMNS:
            key = COLUMN_PREFIX + name
            self.initial[key] = reading.columns.get(name, "")
            bound = self._add(key, forms.ChoiceField(label=FIELDS[name].label, choices=choices, required=False))
            (self.columns if name in MAIN_COLUMNS or self.initial[key] else self.other_columns).append(bound)
