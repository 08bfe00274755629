"""Shorthand for reading test results against a small model."""

from datetime import date

from msgspec.structs import replace

from calibration.core.mmm.model import Outcome
from calibration.core.policy import Registry
from calibration.core.record import ModelFacts
from calibration.formats.sheets.writing import write_csv
from calibration.formats.tests.reading import read_tests

NATIONAL = ModelFacts(
    outcome=Outcome("sales_amount"),
    currency="USD",
    channels=("tv", "search", "paid social"),
    period_days=7,
    training_dates=(date(2024, 1, 1), date(2025, 12, 28)),
)
REGIONAL = replace(NATIONAL, geos=("NA", "north", "Portland, OR"))
ROW = {
    "test_id": "t1",
    "channel": "tv",
    "design": "geo_randomized",
    "quantity": "CONTRIBUTION",
    "start": "2026-01-05",
    "end": "2026-02-15",
    "spend": 200_000,
    "estimate": 300_000,
    "se": 60_000,
}
FLIGHT = {"channel": "tv", "start": "2026-01-05", "end": "2026-02-15"}


def table(*changes):
    """A CSV with one row for each dict of changes to ROW."""
    rows = [ROW | change for change in changes]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return write_csv(names, [[row.get(name) for name in names] for row in rows])


def read(source, facts=NATIONAL, registry=None, **settings):
    return read_tests(source, "", facts, registry or Registry(), {key: str(value) for key, value in settings.items()})


def sound(source, facts=NATIONAL, registry=None, **settings):
    reading = read(source, facts, registry, **settings)
    assert reading.faults() == []
    return reading.tests


def one(source, facts=NATIONAL, registry=None, **settings):
    (test,) = sound(source, facts, registry, **settings)
    return test


def asked(source, facts=NATIONAL, **settings):
    return {question.field for question in read(source, facts, **settings).questions}


def codes(test):
    return [note.code for note in test.notes]
