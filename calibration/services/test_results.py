"""The test library: preview, import, correct and withdraw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields
from functools import cache
from pathlib import Path
from typing import Literal

from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from calibration import access, selectors, storage
from calibration.core.errors import InputError, Problem
from calibration.core.evidence import spend_needed
from calibration.core.experiment import Experiment
from calibration.core.policy import Alias
from calibration.core.record import ModelFacts
from calibration.formats.tests.fields import COLUMNS
from calibration.formats.tests.mapping import signature
from calibration.formats.tests.reading import Reading, read_tests, read_typed
from calibration.formats.tests.rows import Question
from calibration.formats.tests.writing import changed_rows, write_tests
from calibration.models import ColumnMapping, LiftTest, MarketingModel, User
from calibration.models.base import to_json
from calibration.services import locks, log, policies

LONGEST_REASON = 5_000
LOGGED_IDS = 10

# `same` and `retired` tests are in the library already, so that a sheet can be uploaded again as it grows.
Novelty = Literal["new", "same", "retired", "clash"]


@dataclass(frozen=True)
class Entry:
    test: Experiment
    novelty: Novelty
    stored: LiftTest | None


@dataclass(frozen=True)
class Preview:
    reading: Reading
    entries: tuple[Entry, ...]

    @property
    def clashes(self) -> list[Problem]:
        advice = "is in the library with other figures. Correct it there, with a reason, or use a new id."
        return [
            self.reading.sheet.problem(f"test '{entry.test.test_id}' {advice}", column="test_id")
            for entry in self.entries
            if entry.novelty == "clash"
        ]

    @property
    def faults(self) -> list[Problem]:
        return [*self.reading.faults(), *self.clashes]

    def checked(self) -> tuple[Entry, ...]:
        if faults := self.faults:
            raise InputError(*faults)
        return self.entries

    @property
    def new(self) -> list[Experiment]:
        return [entry.test for entry in self.entries if entry.novelty == "new"]


def facts_of(model: MarketingModel) -> ModelFacts:
    return selectors.production_of(model).facts


def preview(
    model: MarketingModel, source: Path | bytes | str, name: str = "", settings: Mapping[str, str] | None = None
) -> Preview:
    """Read a file, its bytes or pasted text, and store nothing. `settings` are those of `formats.tests.answers`."""

    def recall(header: str) -> Mapping[str, str] | None:
        return model.column_mappings.filter(signature=header).values_list("mapping", flat=True).first()

    return _previewed(model, read_tests(source, name, facts_of(model), model.registry, settings, recall))


def preview_typed(model: MarketingModel, rows: Sequence[Mapping[str, str]]) -> Preview:
    """The same for rows from a form, under our own column names."""
    return _previewed(model, read_typed(rows, facts_of(model), model.registry))


def preview_changes(test: LiftTest, changes: Mapping[str, str]) -> Preview:
    """A stored test with some of its columns changed."""
    return preview_typed(test.model, changed_rows(test.experiment, changes))


def _previewed(model: MarketingModel, reading: Reading) -> Preview:
    """The reader sees only the model's dates. Here its rows are asked too, as a holdout leaves them dark."""
    previewed = _against_library(model, reading)
    if any(question.field == "spend" for question in reading.questions):
        return previewed
    head = selectors.production_of(model)
    load_model = cache(lambda: storage.load_model(head.state_hash))
    context = (head.facts, model.policy, model.registry, load_model)
    unseen = (entry.test for entry in previewed.entries if entry.novelty in ("new", "clash"))
    lacking = {test.test_id: why for test in unseen if (why := spend_needed(test, *context))}
    if not lacking:
        return previewed
    rows = tuple(number for number, label in reading.labels.items() if label in lacking) or tuple(reading.labels)
    question = Question("spend", next(iter(lacking.values())), rows, len(rows) == len(reading.labels))
    return Preview(with_fields(reading, questions=(*reading.questions, question)), previewed.entries)


def _same(one: Experiment, other: Experiment) -> bool:
    return replace(one, notes=()) == replace(other, notes=())


def _against_library(model: MarketingModel, reading: Reading) -> Preview:
    stored: dict[str, list[LiftTest]] = {}
    for row in model.tests.filter(test_id__in=[test.test_id for test in reading.tests]).order_by("-pk"):
        stored.setdefault(row.test_id, []).append(row)
    return Preview(reading, tuple(_entry(test, stored.get(test.test_id, [])) for test in reading.tests))


def _entry(test: Experiment, namesakes: list[LiftTest]) -> Entry:
    if match := next((row for row in namesakes if _same(row.experiment, test)), None):
        return Entry(test, "retired" if match.retired_at else "same", match)
    current = next((row for row in namesakes if not row.retired_at), None)
    return Entry(test, "clash" if current else "new", current)


@transaction.atomic
def store(model: MarketingModel, previewed: Preview, *, user: User | None) -> tuple[Entry, ...]:
    """All of the tests or none. Each entry says whether it was new, and holds its row."""
    access.require_role(user, *access.UPLOADERS)
    model = locks.lock_model(model)
    reading = previewed.reading
    entries = _against_library(model, reading).checked()
    if reading.is_mapped:
        chosen = {name: reading.columns.get(name, "") for name in COLUMNS}
        ColumnMapping.objects.update_or_create(
            model=model, signature=signature(reading.sheet), defaults={"mapping": chosen, "saved_at": timezone.now()}
        )
    source = reading.sheet.name
    rows = LiftTest.objects.bulk_create(_row(model, e.test, source, user) for e in entries if e.novelty == "new")
    if rows:
        ids = [row.test_id for row in rows]
        listing = ", ".join(ids[:LOGGED_IDS]) + (f" and {len(ids) - LOGGED_IDS} more" if ids[LOGGED_IDS:] else "")
        details = {"tests": ids, "source": source, "format": reading.title}
        log.append("tests_imported", f"Added {listing}", user=user, model=model, details=details, seals=rows)
    added = {row.test_id: row for row in rows}
    return tuple(Entry(e.test, e.novelty, added.get(e.test.test_id, e.stored)) for e in entries)


def _row(model: MarketingModel, test: Experiment, source: str, user: User | None) -> LiftTest:
    return LiftTest(model=model, test_id=test.test_id, experiment_json=to_json(test), source=source, uploaded_by=user)


def accept_alias(model: MarketingModel, previewed: Preview, alias: Alias, *, user: User | None) -> None:
    """Record one of the aliases that a preview offers."""
    reason = f"Confirmed while adding tests from {previewed.reading.sheet.name or 'typed or pasted figures'}."
    policies.add_alias(model, alias, user=user, reason=reason)


def export(model: MarketingModel, kind: str) -> bytes:
    """The tests that are neither corrected nor withdrawn, as a table that imports again."""
    return write_tests(kind, ((row.experiment, row.status) for row in model.tests.filter(retired_at=None).iterator()))


@transaction.atomic
def withdraw(test: LiftTest, reason: str, *, user: User | None) -> LiftTest:
    """No later cycle takes it. Versions that hold it do not change, and are marked."""
    model, test = _lock(test, reason, user)
    if test.retired_at:
        raise InputError(f"Test '{test.test_id}' was already {test.status}.")
    _retire(test, LiftTest.Status.WITHDRAWN, reason, user)
    details = {"test": test.test_id, "reason": test.status_reason}
    log.append("test_withdrawn", f"Withdrew {test.test_id}", user=user, model=model, details=details)
    return test


@transaction.atomic
def correct(test: LiftTest, corrected: Reading, reason: str, *, user: User | None) -> LiftTest:
    """Retire the row and add the corrected test under its id. This also brings a withdrawn test back."""
    model, test = _lock(test, reason, user)
    if faults := corrected.faults():
        raise InputError(*faults)
    if [each.test_id for each in corrected.tests] != [test.test_id]:
        raise InputError(f"A correction is one test with the id '{test.test_id}'.")
    if model.tests.filter(test_id=test.test_id, pk__gt=test.pk).exists():
        raise InputError(f"Test '{test.test_id}' has been replaced since. Correct its newest entry.")
    experiment = _with_notes_kept(test.experiment, corrected.tests[0])
    if not test.retired_at:
        if _same(experiment, test.experiment):
            raise InputError("Nothing was changed.")
        _retire(test, LiftTest.Status.CORRECTED, reason, user)
    row = _row(model, experiment, test.source, user)
    row.replaces = test
    row.save()
    details = {"test": test.test_id, "reason": reason.strip()}
    log.append("test_corrected", f"Corrected {test.test_id}", user=user, model=model, details=details, seals=[row])
    return row


def _with_notes_kept(old: Experiment, new: Experiment) -> Experiment:
    """The notes say where the result came from, so they hold for as long as the result does."""
    results = [[(arm.estimate, arm.se) for arm in test.arms] for test in (old, new)]
    return replace(new, notes=tuple(dict.fromkeys(old.notes + new.notes))) if results[0] == results[1] else new


def _lock(test: LiftTest, reason: str, user: User | None) -> tuple[MarketingModel, LiftTest]:
    access.require_role(user, *access.UPLOADERS)
    if not reason.strip() or len(reason) > LONGEST_REASON or "\0" in reason:
        raise InputError(Problem(f"Give a reason, of at most {LONGEST_REASON:,} characters.", column="reason"))
    model = locks.lock_model(test.model)
    return model, model.tests.get(pk=test.pk)


def _retire(test: LiftTest, status: str, reason: str, user: User | None) -> None:
    test.status, test.status_reason, test.retired_at, test.retired_by = status, reason.strip(), timezone.now(), user
    test.save(update_fields=["status", "status_reason", "retired_at", "retired_by"])
