import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from calibration import chain, storage, triggers
from calibration.core.errors import InputError
from calibration.models import LiftTest, LogEntry, MarketingModel, ProductionChange, Record, Standing, Version
from calibration.services import log, verification
from calibration.services.verification import verify
from reviews import services
from reviews.models import Decision


@pytest.fixture
def history(own_files, flagged, lead, monkeypatch):
    """Entries 1 and 2: the import. 3: version 2. 4 and 5: its confirmation. 6: a test. 7: a remark."""
    monkeypatch.setattr(verification, "BATCH", 3)
    services.confirm(flagged, lead, 'Design checked: "no" spillover,\nnor Überlappung.')
    log.append("tests_imported", "A test.", seals=LiftTest.objects.all())
    log.append("remark", "The end.")
    with triggers.lifted():
        yield flagged


def first_fault():
    report = verify()
    assert not report.intact
    return report.fault.kind, report.fault.sequence


def entry(sequence):
    return LogEntry.objects.filter(sequence=sequence)


def test_an_untouched_history_verifies(history):
    report = verify(entry(4).get().hash.upper())
    assert (report.intact, report.entries, report.head) == (True, 7, log.head().hash)


def test_an_empty_store_verifies(db):
    assert verify(chain.GENESIS).intact


@pytest.mark.parametrize("change", [{"body": "{}"}, {"text": "Other words."}, {"actor": "analyst"}, {"hash": "0" * 64}])
def test_an_altered_entry(history, change):
    entry(4).update(**change)
    entry(6).update(body="")
    assert first_fault() == ("altered", 4)


def test_an_entry_rewritten_with_a_matching_hash(history):
    old = entry(4).get()
    body = old.body.replace("Design checked", "Not checked")
    text = old.text.replace("Design checked", "Not checked")
    entry(4).update(body=body, text=text, hash=chain.link_hash(old.previous_hash, body))
    assert first_fault() == ("altered", 4)


@pytest.mark.parametrize("sequence", [1, 4, 6])
def test_a_removed_entry(history, sequence):
    entry(sequence).delete()
    assert first_fault() == ("removed", sequence)


def test_reordered_entries(history):
    for old, new in [(3, 99), (4, 3), (99, 4)]:
        entry(old).update(sequence=new)
    assert first_fault() == ("reordered", 3)


def test_a_cut_off_tail_shows_against_a_head_kept_elsewhere(history):
    head = verify().head
    entry(7).delete()
    assert verify().intact
    assert verify(head).fault.kind == "cut_off"


def test_a_tail_cut_off_before_a_version_shows_by_itself(history):
    LogEntry.objects.filter(sequence__gte=3).delete()
    assert first_fault() == ("unlogged", None)


@pytest.mark.parametrize(
    ("rows", "change", "sequence"),
    [
        (Version.objects.filter(number=2), {"summary_json": "{}"}, 3),
        (Record.objects.filter(version__number=2), {"cycle_json": "null"}, 3),
        (Decision.objects.all(), {"reason": "Another reason."}, 4),
        (ProductionChange.objects.filter(cause="confirmed"), {"cause": "published"}, 5),
        (LiftTest.objects.all(), {"experiment_json": "{}"}, 6),
    ],
    ids=["version", "record", "decision", "production", "test"],
)
def test_a_changed_row(history, rows, change, sequence):
    assert rows.update(**change) == 1
    assert first_fault() == ("row", sequence)


def test_a_changed_or_missing_file(history):
    default_storage.save(storage.name_of(storage.files_of(history.state_hash)[-1]), ContentFile(b"other weights"))
    assert first_fault() == ("file", 3)
    default_storage.delete(storage.name_of(storage.files_of(history.state_hash)[2]))
    assert first_fault() == ("file", 1)


def test_a_pointer_moved_behind_the_log(history):
    Standing.objects.filter(version=history).update(status="superseded")
    Standing.objects.filter(version=history.parent).update(status="production")
    MarketingModel.objects.update(production=history.parent)
    assert first_fault() == ("production", None)


def test_it_runs_as_a_job(model, auditor, run_jobs):
    with pytest.raises(InputError, match="64 hexadecimal"):
        verification.request_verification(auditor, "abc")
    job = verification.request_verification(auditor)
    assert verification.report_of(job) is None
    run_jobs()
    job.refresh_from_db()
    assert verification.report_of(job) == verify()
