"""Any order of uploads, cycles, decisions and refreshes keeps the lineage whole."""

from contextlib import suppress

import numpy as np
import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from calibration import selectors, storage
from calibration.core.errors import InputError
from calibration.core.mmm.prediction import predict
from calibration.core.options import Adjustment, CycleOptions
from calibration.core.policy import Policy
from calibration.core.term import mix, term_of
from calibration.models import Job, MarketingModel, Version
from calibration.services import cycles, imports, runner, test_results
from calibration.services.verification import verify
from reviews import services
from tests import factories

EXAMPLES, STEPS = 8, 22
picks = st.integers(0, 11)
CHANGES = [Adjustment(full_weight=True), Adjustment(se_widening=3), Adjustment(leave_out=True)]


def pick(rows, index):
    rows = list(rows)
    return rows[index % len(rows)]


class Lineage(RuleBasedStateMachine):
    """Jobs run either at once or in a later step, so that other things happen while they wait."""

    def __init__(self, lead):
        super().__init__()
        self.lead = lead
        self.savepoint = transaction.savepoint()
        factories.make_model()
        self.checked = set()

    def teardown(self):
        try:
            factories.run_jobs()
            self.all_holds()
            assert verify().intact
        finally:
            transaction.savepoint_rollback(self.savepoint)

    @property
    def model(self):
        return MarketingModel.objects.get()

    def provisional(self):
        return Version.objects.filter(standing__status="provisional").order_by("number")

    def then(self, job, at_once):
        if job and at_once:
            runner.run(job.pk)

    @initialize()
    def start_with_one_test_in_production_and_one_in_review(self):
        self.upload_and_calibrate("tv", 0.3, True)
        self.upload_and_calibrate("search", -2.6, True)

    @rule(channel=st.sampled_from(["tv", "search", "social"]), z=st.sampled_from([0.3, -2.6]))
    def upload(self, channel, z):
        factories.add_test(self.model, f"t{self.model.tests.count()}", channel, z=z, precision=0.4)

    @rule(channel=st.sampled_from(["tv", "search", "social"]), z=st.sampled_from([0.3, -2.6]), at_once=st.booleans())
    def upload_and_calibrate(self, channel, z, at_once):
        self.upload(channel, z)
        self.then(cycles.request_cycle(self.model, user=None), at_once)

    @rule(index=picks, at_once=st.booleans())
    def calibrate_any_test_again(self, index, at_once):
        with suppress(InputError):
            test_ids = [pick(self.model.tests.all(), index).test_id]
            self.then(cycles.request_cycle(self.model, user=None, test_ids=test_ids), at_once)

    @precondition(provisional)
    @rule(index=picks, at_once=st.booleans())
    def confirm(self, index, at_once):
        with suppress(InputError):
            self.then(services.confirm(pick(self.provisional(), index), self.lead, "Sound.").job, at_once)

    @precondition(provisional)
    @rule(index=picks, change=st.sampled_from(CHANGES), at_once=st.booleans())
    def revise(self, index, change, at_once):
        version = pick(self.provisional(), index)
        options = CycleOptions(adjustments={test.test_id: change for test in version.record.inputs.tests[:1]})
        with suppress(InputError):
            self.then(services.revise(version, self.lead, "Changed.", options).job, at_once)

    @rule(index=picks, reject_none=st.booleans())
    def revert(self, index, reject_none):
        version = pick([*self.provisional(), self.model.production], index)
        with suppress(InputError):
            services.revert(version, self.lead, "Unsound.", [] if reject_none else None)

    @rule(seed=st.integers(1, 2), declared=st.integers(0, 2), at_once=st.booleans())
    def refresh(self, seed, declared, at_once):
        contains = [test.test_id for test in self.model.tests.all()[:declared]]
        self.then(imports.request_import("brand", factories.small_model(seed), user=None, contains=contains), at_once)

    @rule(index=picks, withdraw=st.booleans())
    def correct_or_withdraw(self, index, withdraw):
        test = pick(self.model.tests.all(), index)
        with suppress(InputError):
            if withdraw:
                test_results.withdraw(test, "Wrong.", user=None)
            else:
                changes = {"se": str(round(test.experiment.arms[0].se * 1.1))}
                test_results.correct(test, test_results.preview_changes(test, changes).reading, "Typo.", user=None)

    @precondition(lambda self: Job.objects.filter(status="queued").exists())
    @rule()
    def work(self):
        factories.run_jobs()

    @invariant()
    def all_holds(self):
        model = self.model
        assert [standing.version for standing in model.standings.filter(status="production")] == [model.production]
        for job in Job.objects.exclude(status="queued"):
            assert (job.status == "done" and job.version_id) or (job.bad_input and job.error and not job.version_id)
        assert Job.objects.filter(status="done").count() == model.versions.count()
        for version in model.versions.exclude(pk__in=self.checked):
            self.counts_each_test_once(version)
            self.loses_no_test(version)
            self.checked.add(version.pk)
        self.library_agrees_with_the_lineage(model)

    def counts_each_test_once(self, version):
        """In the numbers, not just the list: the weights are the product of one term for each test."""
        state = storage.load_state(version.state_hash)
        assert state.absorbed_ids == version.summary.absorbed_tests
        assert len(set(state.absorbed_ids)) == len(state.absorbed_ids)
        expected = np.zeros(state.draws.count)
        for entry in state.absorbed:
            if entry.route == "R4" and not entry.moved:
                theta = predict(state.model, state.draws.values, entry.test)
                expected += mix(term_of(entry.test, Policy()).log_likelihood(theta), entry.vague)
        if not state.refit_pending:
            found = 0 if state.log_weights is None else state.log_weights
            assert np.ptp(found - expected) < 1e-6

    def loses_no_test(self, version):
        held = set(version.parent.summary.absorbed_tests) if version.parent else set()
        told = {reason.test_id for reason in version.record.reasons if reason.code == "TEST_NOT_CARRIED"}
        assert held - set(version.summary.absorbed_tests) == told
        assert not told or version.kind == "refresh"

    def library_agrees_with_the_lineage(self, model):
        outdated = {test.test_id for test in selectors.retired_tests_in(model.production)}
        inside = set(model.production.summary.absorbed_tests) - outdated
        for test in selectors.current_tests(model):
            reviews = test.uses.filter(version__kind="cycle", version__standing__status="provisional")
            assert (test.status == "absorbed") == (test.test_id in inside)
            if test.status not in ("absorbed", "rejected"):
                assert (test.status == "in_review") == reviews.exclude(disposition="").exists()


@pytest.mark.django_db
def test_any_order_of_events_keeps_the_lineage_whole(lead):
    chosen = settings(
        max_examples=EXAMPLES,
        stateful_step_count=STEPS,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_machine(lambda: Lineage(lead), settings=chosen)
