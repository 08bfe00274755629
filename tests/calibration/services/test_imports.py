"""Imports of rows that are still to be fitted, with the sampler's verdict stood in for."""

import pytest

from calibration.core import admission
from calibration.core.errors import InputError
from calibration.models import Job
from calibration.services import imports, jobs, runner
from calibration.services.verification import verify
from calibration.simulation import simulated_rows
from tests import factories


@pytest.fixture
def stored(db, own_files, settings):
    return lambda: [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


@pytest.fixture
def seeds(monkeypatch):
    """The seeds that were tried. The first fails."""
    tried, admit = [], admission.admit

    def unlucky_once(imported, run, contains):
        tried.append(run.seed)
        assert imported.draws is None
        if run.seed == tried[0]:
            raise InputError("The model could not be fitted reliably.")
        return admit(factories.small_model(), run, contains)

    monkeypatch.setattr(admission, "admit", unlucky_once)
    return tried


def test_a_failed_fit_stores_nothing_and_the_next_try_has_another_seed(stored, seeds):
    with pytest.raises(InputError, match="could not be fitted"):
        factories.import_model("brand", simulated_rows())
    assert stored() == []
    with pytest.raises(InputError, match="Upload the file again"):
        jobs.retry(Job.objects.get(), None)

    version = factories.import_model("brand", simulated_rows())
    assert version.record.inputs.seed == seeds[1] != seeds[0]
    assert {path.parents[1].name for path in stored()} == {"blobs"}
    assert verify().fault is None


def test_a_failure_leaves_the_same_rows_of_other_jobs_alone(stored, seeds, analyst, run_jobs):
    for name, user in (("brand", None), ("brand", analyst), ("other", None)):
        imports.request_import(name, simulated_rows(), user=user, wake=False)
    run_jobs()
    assert list(Job.objects.values_list("status", flat=True)) == ["failed", "done", "failed"]
    assert len(seeds) == 3


def test_a_cancelled_import_can_be_run_again(stored, seeds):
    seeds.append(None)
    job = imports.request_import("brand", simulated_rows(), user=None, wake=False)
    jobs.cancel(job, None)
    job.refresh_from_db()
    assert runner.run_now(jobs.retry(job, None)).number == 1
