from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from calibration import codec, events, selectors, storage
from calibration.core.errors import InputError
from calibration.core.options import Adjustment, CycleOptions
from calibration.models import Job, LogEntry, Version
from calibration.services import computing, cycles, imports
from reviews import services


def statuses(model):
    return dict(model.tests.values_list("test_id", "status"))


def test_each_test_goes_where_its_cycle_sent_it(model, add_test, calibrate):
    add_test(model, "sound")
    add_test(model, "attribution", "search", design="attribution")
    add_test(model, "installs", "social", outcome="app installs")
    version = calibrate(model)
    assert (model.production, version.parent.standing.status) == (version, "superseded")
    assert statuses(model) == {"sound": "absorbed", "attribution": "set_aside", "installs": "attached"}
    assert "Class D" in model.tests.get(test_id="attribution").status_reason
    assert list(selectors.versions_that_absorbed(model.tests.first())) == [version]
    assert selectors.latest_evidence(version) == {"tv": model.tests.first().experiment.end}
    assert selectors.admission_of(version) == version.parent.record.admission
    with pytest.raises(InputError, match="No test is waiting"):
        calibrate(model)
    with pytest.raises(InputError, match="'sound' is already inside version 2"):
        calibrate(model, test_ids=["sound"])
    with pytest.raises(InputError, match="Did you mean 'installs'"):
        calibrate(model, test_ids=["instals"])


def test_a_flagged_version_waits_and_is_announced(model, lead, add_test, calibrate, django_capture_on_commit_callbacks):
    heard = []

    def listen(version, **_):
        heard.append(version)

    events.review_needed.connect(listen)
    add_test(model, "t1", z=-2.3, precision=0.6)
    with django_capture_on_commit_callbacks(execute=True):
        version = calibrate(model)
        assert heard == []
    assert heard == [version]
    assert (model.production.number, statuses(model)) == (1, {"t1": "in_review"})
    item = selectors.review_queue(lead).get()
    assert [reason.code for reason in item.reasons] == ["G-CAL-01"]
    assert item.money_at_stake == version.record.budget.at_stake


def test_running_a_test_again_does_not_get_it_past_a_lead(model, lead, add_test, calibrate):
    add_test(model, "t1")
    services.revert(calibrate(model), lead, "The holdout leaked.", ["t1"])
    assert [reason.code for reason in calibrate(model, test_ids=["t1"]).standing.reasons] == ["REJECTED_BEFORE"]
    assert [reason.code for reason in calibrate(model, test_ids=["t1"]).standing.reasons] == ["ALREADY_IN_REVIEW"]
    assert model.production.number == 1


def test_who_may_start_a_cycle(model, add_test, analyst, auditor):
    add_test(model, "t1")
    with pytest.raises(PermissionDenied):
        cycles.request_cycle(model, user=auditor)
    with pytest.raises(PermissionDenied):
        cycles.request_cycle(model, user=analyst, options=CycleOptions(adjustments={"t1": Adjustment(True)}))


def test_a_dry_run_stores_nothing(model, add_test):
    add_test(model, "t1", z=1.5)
    [test] = cycles.dry_run(model).tests
    assert (test.z, test.route) == (pytest.approx(1.5, abs=0.01), "R4")
    assert (Version.objects.count(), Job.objects.count(), LogEntry.objects.count()) == (1, 1, 2)


def test_a_fallback_on_tier_b_opens_one_request_until_production_no_longer_needs_it(model, lead, add_test, calibrate):
    add_test(model, "sharp", precision=50)
    fallback = calibrate(model)
    add_test(model, "later", "search")
    later = calibrate(model)
    assert [(r.kind, r.channel, r.version) for r in selectors.open_requests(model)] == [("refit", "tv", fallback)]
    assert not selectors.active_jobs(model).exists()
    services.revert(later, lead, "Wrong dates.")
    services.revert(selectors.version_numbered(model, 2), lead, "Wrong dates.")
    assert not selectors.open_requests(model).exists()


def test_what_production_was_on_any_date(model, lead, add_test, calibrate):
    moments = [timezone.now() - timedelta(days=1), timezone.now()]
    add_test(model, "t1")
    version = calibrate(model)
    moments.append(timezone.now())
    services.revert(version, lead, "Wrong dates.")
    moments.append(timezone.now())
    assert [selectors.production_on(model, when) for when in moments] == [None, version.parent, version, version.parent]


def test_a_record_is_enough_to_do_its_work_again(model, flagged):
    model.policy_json = '{"robust_weight": 0.5}'
    model.save()
    storage.warm.clear()
    for version in model.versions.all():
        again = computing.compute_again(version)
        assert codec.encode(again.state) == codec.encode(storage.load_state(version.state_hash))
        assert (again.cycle, again.admission) == (version.record.cycle, version.record.admission)
    assert {"python", "numpy", "ump"} <= set(flagged.record.inputs.libraries)


@pytest.mark.parametrize("name", ["", "  ", "..", "a/b", "a\\b", "null\0", "x" * 101, "Brand"])
def test_names_that_cannot_be_used(model, name):
    with pytest.raises(InputError):
        imports.check_name(name, None)


def test_a_name_is_stored_in_one_spelling(db):
    assert imports.check_name("  Cafe\u0301   <b>'s ", None) == "Café <b>'s"
