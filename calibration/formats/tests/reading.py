"""A file or pasted text of test results, whichever tool wrote it, as tests for one model. Nothing is guessed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from calibration.core.errors import InputError, Problem
from calibration.core.experiment import Experiment
from calibration.core.policy import Alias, Registry
from calibration.core.record import ModelFacts
from calibration.formats.sheets.choices import Limits
from calibration.formats.sheets.reading import load, name_of, read_sheet
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests import mapping
from calibration.formats.tests.answers import COLUMN_PREFIX, Answers
from calibration.formats.tests.building import build_tests
from calibration.formats.tests.fields import COLUMNS, FIELDS
from calibration.formats.tests.figures import RATIOS
from calibration.formats.tests.foreign.common import ask_what_was_done, sheet_from
from calibration.formats.tests.foreign.recognition import HEADINGS, foreign_table, foreign_text
from calibration.formats.tests.names import Names, offered_aliases
from calibration.formats.tests.rows import Question, Row, Table

LIMITS = Limits(size=50_000_000, rows=200_000, columns=2_000, cells=5_000_000)  # a workbook may hold other sheets
MOST_ROWS = 5_000
MOST_PROBLEMS = 100
NO_COLUMNS = (
    "this is neither a summary that is known here nor a table with separated columns. "
    "If it is a printed data frame, save it with to_csv() or write.csv()."
)
OWN_TITLE = "Test table"
MAPPED_TITLE = "Your own columns"

Recall = Callable[[str], Mapping[str, str] | None]  # from a sheet's signature to the mapping used for it before


@dataclass(frozen=True)
class Reading:
    """What was understood. It can be stored only if it has no faults."""

    title: str
    sheet: Sheet
    columns: dict[str, str]  # our field: the file's heading
    tests: tuple[Experiment, ...] = ()
    problems: tuple[Problem, ...] = ()
    questions: tuple[Question, ...] = ()
    remarks: tuple[str, ...] = ()
    aliases: tuple[Alias, ...] = ()  # offered, for outcomes that are not the model's
    unconfirmed: dict[str, str] | None = None  # suggested columns, while the mapping is still to be made
    labels: dict[int, str] = field(default_factory=dict)  # by row number, what tells the row from the others

    @property
    def is_mapped(self) -> bool:
        return self.title == MAPPED_TITLE

    def faults(self) -> list[Problem]:
        """Everything that stands in the way, each with the setting that would clear it."""
        if self.unconfirmed is not None:
            return self._mapping_faults(self.unconfirmed)
        return [*self.problems, *map(self._unanswered, self.questions)]

    def _unanswered(self, question: Question) -> Problem:
        name, rows = question.field, question.rows
        about = question.why or FIELDS[name].help
        others = f" in {len(rows)} rows" if len(rows) > 1 else ""
        key = name if question.of_all_rows else f"{name}@{rows[0]}"
        example = "|".join(FIELDS[name].choices) or "…"
        message = f"{name} is missing{others}. {about} Add it to the file, or set {key}={example}"
        return Problem(message, self.sheet.name, rows[0], self.columns.get(name, name))

    def _mapping_faults(self, suggested: dict[str, str]) -> list[Problem]:
        faults = [
            self.sheet.problem(
                f"is this {name}? If so, set {COLUMN_PREFIX}{name}={column}; if not, set {COLUMN_PREFIX}{name}=",
                column=column,
            )
            for name, column in suggested.items()
        ]
        if "estimate" not in self.columns:
            found = ", ".join(self.sheet.columns[:20])
            advice = f"Set {COLUMN_PREFIX}estimate=HEADING, and likewise for the other fields. Found: {found}."
            faults.append(self.sheet.problem(f"no column is called estimate. {advice}"))
        return faults


def read_tests(
    source: Path | bytes | str,
    name: str,
    facts: ModelFacts,
    registry: Registry,
    settings: Mapping[str, str] | None = None,
    recall: Recall = lambda _: None,
) -> Reading:
    """Raises InputError if no table can be read, and Ambiguous if it can be read in several ways."""
    answers, name = Answers(settings or {}), name_of(source, name)
    content = load(source, name, LIMITS)
    table = foreign_text(content, name, answers) if isinstance(content, str) else None
    if table is None:
        expect = (*COLUMNS, *HEADINGS)
        sheet = read_sheet(content, name, expect=expect, choices=answers.choices, limits=LIMITS, percent_signs=True)
        if len(sheet.columns) == 1 and len(sheet.columns[0].split()) > 2:
            raise InputError(sheet.problem(NO_COLUMNS))
        is_own = answers.columns or (sheet.find("estimate") and sheet.find("test_id"))
        table = None if is_own else foreign_table(sheet, answers)
        if table is None:
            return _read_by_mapping(sheet, facts, registry, answers, recall)
    return read_table(_holding_lifts(table), facts, registry, answers)


def _read_by_mapping(sheet: Sheet, facts: ModelFacts, registry: Registry, answers: Answers, recall: Recall) -> Reading:
    remembered = recall(mapping.signature(sheet)) or {}
    chosen = {**remembered, **answers.columns}
    columns = mapping.mapped_columns(sheet, chosen)
    # A column that looks like one of ours is never dropped in silence: a lost cool-down would be a wrong result.
    doubtful = {
        name: column
        for name, column in mapping.suggestions(sheet).items()
        if name not in chosen and column not in columns.values()
    }
    if doubtful or not ("estimate" in columns or "estimate" in answers.everywhere):
        return Reading(MAPPED_TITLE, sheet, doubtful | columns, unconfirmed=doubtful)
    remarks = ["The columns are read as they were last time."] if remembered and not answers.columns else []
    title = MAPPED_TITLE if chosen else OWN_TITLE
    table = Table(
        title,
        sheet,
        columns,
        remarks=(*remarks, *mapping.unread(sheet, columns)),
        has_ids="test_id" in columns or not chosen,
    )
    if columns.get("estimate") != sheet.find("estimate"):
        table = replace(table, translate=_ask_about_conventions)
    return read_table(table, facts, registry, answers)


def _ask_about_conventions(row: Row) -> None:
    """In our own table an estimate is a total, and positive when ads help. Another sheet's need not be."""
    if row.has("quantity"):
        ask_what_was_done(row)
    if row.choice("quantity") not in RATIOS and "%" not in row.text("estimate"):
        row.need("basis", "The sheet does not say whether its figures are totals or averages.")


def _holding_lifts(table: Table) -> Table:
    def translate(row: Row) -> None:
        if row.choice("quantity") in RATIOS:
            row.refuse("quantity", "this tool's file holds a lift, not a return on spend.")
        table.translate(row)

    return replace(table, translate=translate)


def read_typed(rows: Sequence[Mapping[str, str]], facts: ModelFacts, registry: Registry) -> Reading:
    """Rows of our own columns that were typed into a form."""
    answers = Answers({})
    sheet = sheet_from(rows, "", answers)
    return read_table(Table(OWN_TITLE, sheet, mapping.own_columns(sheet), has_ids=True), facts, registry, answers)


def read_table(table: Table, facts: ModelFacts, registry: Registry, answers: Answers) -> Reading:
    if len(table.sheet) > MOST_ROWS:
        raise InputError(table.sheet.problem(f"it has {len(table.sheet):,} rows, and the limit is {MOST_ROWS:,}."))
    rows = table.rows(answers)
    tests = build_tests(rows, Names(facts, registry), table.has_ids)
    problems = [problem for row in rows for problem in row.problems]
    if len(problems) > MOST_PROBLEMS:
        problems[MOST_PROBLEMS:] = [table.sheet.problem(f"and {len(problems) - MOST_PROBLEMS:,} more problems.")]
    return Reading(
        title=table.title,
        sheet=table.sheet,
        columns=table.columns,
        tests=tuple(tests),
        problems=tuple(problems),
        questions=_questions(rows),
        remarks=table.remarks,
        aliases=offered_aliases((test.outcome for test in tests), facts, registry),
        labels={row.number: row.text("test_id") or row.text("label") or row.text("channel") for row in rows},
    )


def _questions(rows: list[Row]) -> tuple[Question, ...]:
    questions = []
    for name in FIELDS:
        if lacking := [row for row in rows if name in row.lacking]:
            numbers = tuple(row.number for row in lacking)
            questions.append(Question(name, lacking[0].lacking[name], numbers, len(lacking) == len(rows)))
    return tuple(questions)
