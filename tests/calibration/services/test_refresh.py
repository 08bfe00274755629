from datetime import timedelta

import pytest
from msgspec.structs import replace

from calibration import selectors, storage
from calibration.core.errors import InputError
from calibration.core.mmm.model import EmbeddedTest, Outcome
from calibration.core.options import Adjustment, CycleOptions
from calibration.core.state import Absorbed
from calibration.services import runner, test_results
from calibration.simulation import simulated_test
from reviews import services
from tests import factories


def refresh(**arguments):
    return factories.import_model("brand", factories.small_model(1), **arguments)


def applied(version):
    cycle = version.record.cycle
    return {test.test_id: test for test in cycle.tests if test.disposition == "applied"} if cycle else {}


def codes(version):
    return [(reason.code, reason.test_id) for reason in version.standing.reasons]


@pytest.fixture
def calibrated(model, add_test, calibrate):
    add_test(model, "t1")
    add_test(model, "t2", "search")
    calibrate(model)
    return model


def test_a_refresh_waits_for_a_lead_with_productions_tests_applied_again(calibrated, lead):
    version = refresh()
    assert (version.kind, version.parent.number, version.standing.status) == ("refresh", 2, "provisional")
    assert list(applied(version)) == ["t1", "t2"]
    assert set(calibrated.tests.values_list("status", flat=True)) == {"absorbed"}

    fresh = factories.make_model("fresh", factories.small_model(1))
    for test in calibrated.tests.all():
        factories.store_test(fresh, test.experiment)
    assert version.summary.channels == factories.calibrate(fresh).summary.channels

    services.confirm(version, lead, "New quarter of data.")
    calibrated.refresh_from_db()
    assert calibrated.production == version


def test_a_test_that_the_upload_holds_is_not_applied_again(calibrated):
    version = refresh(contains=["T1", "t9"])
    assert list(applied(version)) == ["t2"]
    assert sorted(version.summary.absorbed_tests) == ["t1", "t2", "t9"]
    assert codes(version) == [("REFRESH", ""), ("UNKNOWN_DECLARED_TEST", "t9")]


def test_a_test_published_before_the_confirmation_is_applied_too(calibrated, lead, add_test, calibrate):
    version = refresh(contains=["t1"])
    add_test(calibrated, "t3", "social")
    head = calibrate(calibrated)
    final = runner.run_now(services.confirm(version, lead, "New quarter of data.").job)
    assert (final.kind, final.parent, final.standing.status) == ("refresh", head, "production")
    assert list(applied(final)) == ["t2", "t3"]
    assert storage.files_of(final.state_hash)[1] == storage.files_of(version.state_hash)[1]


def test_a_test_reverted_before_the_confirmation_does_not_come_back(calibrated, lead):
    version = refresh()
    services.revert(calibrated.production, lead, "The holdouts leaked.", ["t1"])
    final = runner.run_now(services.confirm(version, lead, "New quarter of data.").job)
    assert (final.standing.status, final.summary.absorbed_tests) == ("production", ())
    assert dict(calibrated.tests.values_list("test_id", "status")) == {"t1": "rejected", "t2": "waiting"}


def test_a_leads_changes_to_a_test_last_through_later_versions(flagged, model, lead, add_test, calibrate):
    options = CycleOptions(adjustments={"t1": Adjustment(full_weight=True, se_widening=1.1)})
    revised = runner.run_now(services.revise(flagged, lead, "Sound.", options).job)
    services.confirm(revised, lead, "As previewed.")
    add_test(model, "t2", "search")
    calibrate(model)
    again = applied(refresh())["t1"]
    assert again.experiment_weight == 1
    assert again.arms[0].se == applied(revised)["t1"].arms[0].se


def test_a_refresh_takes_corrections_and_leaves_out_withdrawn_tests(calibrated, lead):
    first, second = calibrated.tests.all()
    test_results.withdraw(first, "The holdout leaked.", user=None)
    reading = test_results.preview_changes(second, {"se": "500000"}).reading
    correction = test_results.correct(second, reading, "A typing error.", user=None)
    assert list(selectors.retired_tests_in(calibrated.production)) == [first, second]
    assert not selectors.waiting_tests(calibrated).exists()

    version = refresh()
    assert {test_id: test.arms[0].se for test_id, test in applied(version).items()} == {"t2": 500_000}
    assert ("TEST_NOT_CARRIED", "t1") in codes(version)
    services.confirm(version, lead, "New quarter of data.")
    correction.refresh_from_db()
    assert (correction.status, selectors.retired_tests_in(version).count()) == ("absorbed", 0)


def test_a_test_known_only_by_its_id_counts_once_and_is_missed_aloud(db, add_test, calibrate):
    model = factories.import_model(contains=["inside"]).model
    assert ("TEST_NOT_CARRIED", "inside") in codes(refresh())
    add_test(model, "inside")
    with pytest.raises(InputError, match="'inside' is already inside"):
        calibrate(model)
    assert list(applied(refresh())) == ["inside"]


def test_a_copy_of_a_test_known_only_by_its_id_is_not_applied_when_named_alone(db, add_test, calibrate):
    model = factories.import_model(contains=["inside"]).model
    factories.store_test(model, replace(add_test(model, "inside").experiment, test_id="copy"))
    add_test(model, "later")
    assert [test.test_id for test in calibrate(model, test_ids=["later"]).record.cycle.tests] == ["later"]
    version = calibrate(model, test_ids=["copy"])
    assert (applied(version), codes(version)) == ({}, [("SAME_FLIGHT", "copy")])


def test_a_test_that_came_inside_a_bundle_is_applied_again(db):
    imported = factories.small_model()
    factories.make_model("brand", replace(imported, absorbed=(Absorbed(simulated_test(imported, "old"), "R4"),)))
    assert list(applied(refresh())) == ["old"]


def test_a_refresh_that_lacks_the_old_files_own_lift_tests_says_so(db):
    imported = factories.small_model()
    model = replace(imported.model, embedded_tests=(EmbeddedTest("lift", "tv"),))
    factories.make_model("brand", replace(imported, model=model))
    assert ("TEST_NOT_CARRIED", "") in codes(refresh())


def test_a_refresh_can_be_revised_and_its_revert_rejects_nothing(flagged, model, lead):
    services.confirm(flagged, lead, "Design checked.")
    options = CycleOptions(adjustments={"t1": Adjustment(leave_out=True)})
    revised = runner.run_now(services.revise(refresh(), lead, "Too old now.", options).job)
    assert (revised.kind, revised.parent, revised.summary.absorbed_tests) == ("refresh", flagged, ())
    assert services.revert(revised, lead, "Keep the old model.").details["rejected"] == []
    assert model.tests.get().status == "absorbed"


def test_the_lead_is_told_of_another_outcome_currency_or_first_weekday(model):
    imported = factories.small_model()
    calendar = replace(imported.model.calendar, first=imported.model.calendar.first + timedelta(days=6))
    changed = replace(imported.model, outcome=Outcome("orders"), currency="JPY", calendar=calendar)
    version = factories.import_model("brand", replace(imported, model=changed))
    told = " ".join(reason.text for reason in version.standing.reasons)
    assert all(words in told for words in ("now 'orders'", "now in JPY", "now start on Sunday"))
