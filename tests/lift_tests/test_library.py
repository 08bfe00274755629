import json
from io import StringIO

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command

from calibration import selectors
from calibration.core.errors import InputError
from calibration.display.sentences import restate
from calibration.models import LogEntry
from calibration.services import test_results, verification
from tests.formats.tests.reading import REGIONAL, one, table

OWN_SHEET = "Study;Medium;From;To;Cost;Uplift;Std. error\nq1;tv;05.01.2026;15.02.2026;200.000;300.000;60.000"
COLUMNS = {"test_id": "Study", "channel": "Medium", "start": "From", "end": "To", "spend": "Cost"}
COLUMNS |= {"estimate": "Uplift", "se": "Std. error"}
KIND = {"design": "geo_randomized", "quantity": "CONTRIBUTION", "basis": "total"}


def upload(model, source, user=None, **settings):
    return test_results.store(model, test_results.preview(model, source, "tests.csv", settings), user=user)


def correct(row, reason="The report was revised.", **changes):
    return test_results.correct(row, test_results.preview_changes(row, changes).reading, reason, user=None)


def ump(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), "--json", stdout=out)
    return json.loads(out.getvalue())


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (
            {"channel": "search", "quantity": "INTERVAL_LIFT", "spend_change": -61_000, "geos": "NA|north"}
            | {"estimate": -69_000, "se": 27_000},
            "Cutting search by $61,000 for 6 weeks in 2 geos lost $69,000 ± 27,000, a return of 1.13.",
        ),
        (
            {"basis": "per_period", "estimate": 50_000, "se": 10_000, "cooldown_days": 14},
            "Spending $200,000 on tv for 6 weeks in the whole market brought $50,000 ± 10,000 a period, "
            "or $400,000 in all, a return of 2.00, counting 2 weeks of cool-down.",
        ),
        (
            {"end": "2026-01-05", "geos": "north", "outcome": "installs", "estimate": 900, "se": 300},
            "Spending $200,000 on tv for 1 day in north brought 900 ± 300 installs, a return of 0.00450.",
        ),
    ],
)
def test_a_test_is_restated_in_one_sentence(change, sentence):
    assert restate(one(table(change), REGIONAL), REGIONAL) == sentence


def test_the_same_rows_again_change_nothing(model):
    upload(model, table({}))
    entries = LogEntry.objects.count()
    assert [entry.novelty for entry in upload(model, table({}))] == ["same"]
    assert [entry.novelty for entry in upload(model, test_results.export(model, "xlsx"))] == ["same"]
    assert (model.tests.count(), LogEntry.objects.count()) == (1, entries)


@pytest.mark.parametrize(("second", "message"), [({"test_id": "t3", "se": 0}, "row 3"), ({"se": 1}, "other figures")])
def test_one_bad_row_stores_nothing(model, second, message):
    upload(model, table({}))
    with pytest.raises(InputError, match=message):
        upload(model, table({"test_id": "t2"}, second))
    assert model.tests.count() == 1


def test_a_mapping_is_suggested_then_remembered_for_that_model(model):
    assert test_results.preview(model, OWN_SHEET).reading.unconfirmed == COLUMNS
    upload(model, OWN_SHEET, **KIND, **{f"column.{name}": heading for name, heading in COLUMNS.items()})
    (entry,) = upload(model, OWN_SHEET.replace("q1", "q2").replace("Uplift", "UPLIFT"), **KIND)
    assert (entry.test.test_id, entry.test.arms[0].estimate) == ("q2", 300_000)


def test_an_auditor_changes_nothing(model, auditor):
    (entry,) = upload(model, table({}))
    with pytest.raises(PermissionDenied):
        upload(model, table({"test_id": "t2"}), auditor)
    with pytest.raises(PermissionDenied):
        test_results.withdraw(entry.stored, "No.", user=auditor)


def test_a_correction_keeps_the_old_figures_and_marks_the_versions_that_hold_them(model, add_test, calibrate):
    old = add_test(model, "t1")
    version = calibrate(model)
    assert not selectors.retired_tests_in(version)
    new = correct(old, estimate="5000")
    old.refresh_from_db()
    assert (old.status, old.status_reason, new.replaces) == ("corrected", "The report was revised.", old)
    assert new.experiment.arms[0].estimate == 5000 != old.experiment.arms[0].estimate
    assert list(selectors.retired_tests_in(version)) == [old]
    assert verification.verify().intact


def test_a_correction_needs_a_reason_a_change_and_the_newest_row(model):
    row = upload(model, table({}))[0].stored
    for arguments, message in [({"reason": " ", "se": "5"}, "reason"), ({}, "Nothing"), ({"test_id": "x"}, "the id")]:
        with pytest.raises(InputError, match=message):
            correct(row, **arguments)
    correct(row, se="5")
    with pytest.raises(InputError, match="replaced since"):
        correct(row, se="6")


def test_a_correction_keeps_the_label_on_an_error_that_it_leaves_alone(model):
    row = upload(model, table({"se": None, "p_value": 0.1}))[0].stored
    moved = correct(row, cooldown_days="7")
    assert moved.experiment.notes == row.experiment.notes != ()
    assert correct(moved, se="5").experiment.notes == ()


def test_a_withdrawn_test_stays_out_until_it_is_brought_back(model):
    row = test_results.withdraw(upload(model, table({}))[0].stored, "The control was treated.", user=None)
    assert [entry.novelty for entry in upload(model, table({}))] == ["retired"]
    assert not selectors.waiting_tests(model)
    back = correct(row)
    assert list(selectors.waiting_tests(model)) == [back]
    assert back.experiment == row.experiment


def test_the_command_offers_and_records_an_alias(model, tmp_path):
    source = tmp_path / "in.csv"
    source.write_bytes(table({"outcome": "sales_amount"}))
    assert "only be attached" in ump("import_tests", source, "--model", "brand")[0]["obstacle"]
    assert ump("import_tests", source, "--model", "brand", "--accept-alias")[0]["obstacle"] == ""


def test_the_commands(model, tmp_path):
    source, target = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_bytes(table({"spend": None}))
    with pytest.raises(CommandError, match="spend is missing"):
        ump("import_tests", source, "--model", "brand")
    ump("import_tests", source, "--model", "brand", "--set", "spend=1e5", "--dry-run")
    assert not model.tests.exists()
    assert ump("import_tests", source, "--model", "brand", "--set", "spend=1e5")[0]["test_id"] == "t1"
    ump("change_test", "brand", "t1", "correct", "--reason", "Invoice.", "--set", "spend=150000")
    assert ump("export_prior", "brand", "--channel", "tv")["roi_mean"] == 2
    figures = ("--incremental-outcome", 6, -2, "--incremental-outcome-se", 1, "--spend", 1, 1)
    assert ump("export_prior", "--channel", "tv", *figures)["roi_mean"] == 2
    ump("export_tests", "brand", target, "--format", "robyn")
    assert target.read_text().splitlines()[1].startswith("tv,2026-01-05,2026-02-15,300000.0,150000.0,0.99999")
    with pytest.raises(CommandError, match="exists"):
        ump("export_tests", "brand", target)
    assert ump("change_test", "brand", "t1", "withdraw", "--reason", "Leak.")["status"] == "withdrawn"
