import threading

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from msgspec.structs import replace

from calibration import selectors, storage
from calibration.core.errors import InputError
from calibration.core.options import Adjustment, CycleOptions
from calibration.models import MarketingModel, Standing
from calibration.services import jobs, log, runner, test_results
from calibration.services.verification import verify
from calibration.simulation import simulated_test
from reviews import demo, services
from reviews.models import Decision
from tests.factories import store_test

FULL_WEIGHT = CycleOptions(adjustments={"t1": Adjustment(full_weight=True)})


def standings(model):
    return list(Standing.objects.filter(model=model).order_by("version").values_list("status", flat=True))


def statuses(model):
    return dict(selectors.current_tests(model).values_list("test_id", "status"))


def test_confirm_publishes_and_revert_rolls_back(model, flagged, lead):
    services.confirm(flagged, lead, "Design checked.")
    assert (standings(model), statuses(model)) == (["superseded", "production"], {"t1": "absorbed"})
    services.revert(flagged, lead, "The sales feed was wrong.", expect="production")
    assert (standings(model), statuses(model)) == (["production", "reverted"], {"t1": "rejected"})
    assert "sales feed" in model.tests.get().status_reason
    with pytest.raises(InputError, match="no parent"):
        services.revert(selectors.version_numbered(model, 1), lead, "Further back.")


@pytest.mark.parametrize("reason", ["", " \n", "x" * 10_001, "null\0"], ids=["empty", "blank", "long", "null"])
def test_a_decision_takes_a_reason(flagged, lead, reason):
    with pytest.raises(InputError, match="reason"):
        services.confirm(flagged, lead, reason)


def test_a_decision_takes_an_active_lead(flagged, analyst, auditor, lead):
    lead.is_active = False
    for user in (analyst, auditor, lead):
        with pytest.raises(PermissionDenied):
            services.revert(flagged, user, "No.")


def test_a_lead_confirms_their_own_test_only_if_the_policy_allows(model, lead, add_test, calibrate):
    add_test(model, "t1", z=-2.3, precision=0.6, user=lead)
    version = calibrate(model)
    with pytest.raises(InputError, match="another lead"):
        services.confirm(version, lead, "Mine is fine.")
    model.policy_json = '{"allow_own_tests": true}'
    model.save()
    services.confirm(version, lead, "Mine is fine.")
    assert "uploaded test 't1' themselves" in model.log.get(action="confirmed").text


@pytest.mark.parametrize(
    ("rejected", "expected"),
    [(None, ["rejected", "waiting"]), ([], ["waiting", "waiting"]), (["t2"], ["waiting", "rejected"])],
)
def test_revert_rejects_the_chosen_tests_and_the_rest_wait(model, lead, add_test, calibrate, rejected, expected):
    add_test(model, "t1", z=-2.6, precision=0.6)
    add_test(model, "t2", "search")
    version = calibrate(model)
    with pytest.raises(InputError, match="t3"):
        services.revert(version, lead, "No.", ["t3"])
    services.revert(version, lead, "No.", rejected)
    assert list(statuses(model).values()) == expected


def test_revise_runs_from_the_parent_and_waits_again(model, flagged, lead):
    previewed = services.preview_revision(flagged, FULL_WEIGHT)
    services.assign(flagged, lead, lead)
    decision = services.revise(flagged, lead, "The test is sound.", FULL_WEIGHT)
    assert not selectors.review_queue(lead).exists()
    revised = runner.run_now(decision.job)
    assert (revised.parent, revised.replaces) == (flagged.parent, flagged)
    assert standings(model) == ["production", "revised", "provisional"]
    assert revised.summary.channels == previewed.channels_after
    assert revised.summary.channels["tv"].roas.mean < flagged.summary.channels["tv"].roas.mean
    assert (selectors.review_queue(lead).get().assignee, model.tests.get().status_version) == (lead, revised)


def test_a_revision_with_nothing_left_to_flag_still_waits(flagged, lead):
    options = CycleOptions(adjustments={"t1": Adjustment(se_widening=5)})
    revised = runner.run_now(services.revise(flagged, lead, "The SE ignores clustering.", options).job)
    assert [reason.code for reason in revised.standing.reasons] == ["REVISED"]


def test_a_revision_that_does_not_finish_puts_the_version_back(flagged, lead, other_lead):
    job = services.revise(flagged, lead, "The test is sound.", FULL_WEIGHT).job
    with pytest.raises(services.AlreadyDecided, match=r"revised by lead .* being run again"):
        services.confirm(flagged, other_lead, "Design checked.")
    jobs.cancel(job, lead)
    assert selectors.review_queue(lead).get().version == flagged
    assert "did not take effect" in log.head().text


def test_a_stale_confirm_keeps_both_sides_evidence(model, flagged, lead, add_test, calibrate):
    add_test(model, "t2", "search")
    head = calibrate(model)
    final = runner.run_now(services.confirm(flagged, lead, "Design checked.").job)
    assert (final.parent, final.summary.absorbed_tests) == (head, ("t2", "t1"))
    assert final.record.cycle.tests[0].robust
    assert standings(model) == ["superseded", "superseded", "superseded", "production"]
    assert model.production_changes.last().cause == "confirmed"


def test_a_stale_confirm_returns_to_the_queue_for_a_new_reason(model, lead, add_test, calibrate):
    add_test(model, "t1", z=-2.6, precision=0.6)
    add_test(model, "t2", "search", z=1.1, precision=2)
    version = calibrate(model)
    add_test(model, "t3", "search", z=-1.5, precision=2)
    head = calibrate(model)
    again = runner.run_now(services.confirm(version, lead, "Design checked.").job)
    assert [(reason.code, reason.test_id) for reason in again.standing.reasons] == [("G-CAL-01", "t2")]
    assert selectors.version_numbered(model, head.number).standing.status == "production"


def test_a_test_in_two_provisional_versions_counts_once(model, flagged, lead, calibrate):
    second = calibrate(model, test_ids=["t1"])
    services.confirm(flagged, lead, "Design checked.")
    with pytest.raises(InputError, match="holds these tests already"):
        services.confirm(second, lead, "Design checked.")
    services.revert(second, lead, "A duplicate.")
    assert statuses(model) == {"t1": "absorbed"}


def test_a_stale_confirm_brings_in_the_tests_that_production_still_lacks(model, lead, add_test, calibrate):
    add_test(model, "t1", z=-2.6, precision=0.6)
    add_test(model, "t2", "search")
    both = calibrate(model)
    services.confirm(calibrate(model, test_ids=["t2"]), lead, "This one is clear.")
    final = runner.run_now(services.confirm(both, lead, "Design checked.").job)
    assert (final.summary.absorbed_tests, final.standing.status) == (("t2", "t1"), "production")
    assert final.record.cycle.tests[0].robust
    assert statuses(model) == {"t1": "absorbed", "t2": "absorbed"}


def test_an_unrepresentative_test_that_is_run_again_reaches_a_lead_who_can_accept_it(model, lead, calibrate):
    national = simulated_test(storage.load_state(model.production.state_hash), "t1")
    store_test(model, replace(national, arms=(replace(national.arms[0], geos=("north",), geo_share=0.7),)))
    assert (calibrate(model).standing.status, statuses(model)) == ("production", {"t1": "attached"})
    again = calibrate(model, test_ids=["t1"])
    assert [reason.code for reason in again.standing.reasons] == ["ATTACHED_AGAIN"]
    accepted = CycleOptions(adjustments={"t1": Adjustment(accept_unrepresentative=True)})
    revised = runner.run_now(services.revise(again, lead, "The north is typical enough.", accepted).job)
    services.confirm(revised, lead, "As revised.")
    assert statuses(model) == {"t1": "absorbed"}


def test_figures_that_were_corrected_cannot_be_confirmed_but_can_be_revised(model, flagged, lead):
    old = model.tests.get()
    test_results.correct(old, test_results.preview_changes(old, {"se": "900000"}).reading, "A typo.", user=None)
    with pytest.raises(InputError, match="was corrected"):
        services.confirm(flagged, lead, "Design checked.")
    revised = runner.run_now(services.revise(flagged, lead, "Use the correction.", CycleOptions()).job)
    assert (revised.record.cycle.tests[0].arms[0].se, statuses(model)) == (900_000, {"t1": "in_review"})


def test_a_late_rejection_does_not_roll_production_back(model, flagged, lead, other_lead):
    services.confirm(flagged, lead, "Design checked.")
    with pytest.raises(services.AlreadyDecided, match=r"confirmed by lead .* Design checked"):
        services.revert(selectors.version_numbered(model, 2), other_lead, "Spillover.", expect="provisional")
    assert standings(model) == ["superseded", "production"]


@pytest.mark.django_db(transaction=True)
def test_of_two_leads_deciding_at_once_one_wins(model, flagged, lead, other_lead):
    start, refusals = threading.Barrier(2), []

    def decide(action, user):
        version = selectors.version_numbered(model, 2)
        start.wait()
        try:
            action(version, user, "My reason.")
        except services.AlreadyDecided as refusal:
            refusals.append(str(refusal))
        finally:
            connection.close()

    choices = [(services.confirm, lead), (services.revert, other_lead)]
    threads = [threading.Thread(target=decide, args=choice) for choice in choices]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    [refusal] = refusals
    assert f"by {Decision.objects.get().user} " in refusal
    assert verify().intact


def test_ticks_comments_and_assignment(flagged, lead, other_lead, analyst, auditor):
    services.set_ticks(flagged, lead, {("t1", "estimand"), ("t1", "spillover")})
    services.set_ticks(flagged, other_lead, {("t1", "estimand"), ("t1", "carryover")})
    with pytest.raises(InputError, match="no such item"):
        services.set_ticks(flagged, lead, {("t2", "estimand")})
    with pytest.raises(InputError, match="Only a lead"):
        services.assign(flagged, lead, analyst)
    with pytest.raises(PermissionDenied):
        services.comment(flagged, auditor, "May I?")
    services.comment(flagged, analyst, "The bidding changed.")
    assert "The bidding changed." in log.head().text
    ticks = services.confirm(flagged, lead, "Design checked.").details["ticks"]
    assert ticks == [["t1", "estimand", "lead"], ["t1", "carryover", "second-lead"]]
    with pytest.raises(services.AlreadyDecided):
        services.set_ticks(flagged, lead, set())


def test_the_demo_shows_every_kind_of_ending(analyst, lead):
    for _ in range(2):
        demo.seed({"analyst": analyst, "lead": lead})
    brand = MarketingModel.objects.get(name=demo.BRAND)
    assert set(standings(brand)) == set(Standing.Status.values)
    assert set(statuses(brand).values()) == {"absorbed", "set_aside", "rejected", "in_review", "waiting"}
    assert brand.production.summary.refit_pending
    assert verify().intact
