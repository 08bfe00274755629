"""Nothing is lost or done twice, whatever breaks. Each kind of fault comes once; `--faults N` asks for more."""

import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import workload
from tests.crashes.faults import LEASE_SECONDS, Faults
from tests.crashes.traffic import MODELS, Traffic
from tests.crashes.worker import DOOMED
from tests.servers import wait_for
from tests.stack import Stack, company_stack, needs_servers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limiting another process's writes needs Linux")

IMPATIENT = {
    "UMP_JOB_LEASE_SECONDS": str(LEASE_SECONDS),
    "UMP_SWEEP_SECONDS": "1",
    "UMP_API_REQUESTS_PER_MINUTE": "1000000",
    "UMP_LOG_LEVEL": "WARNING",
}


@pytest.mark.parametrize(
    "make_stack", [Stack, pytest.param(company_stack, marks=needs_servers)], ids=["embedded", "company"]
)
def test_every_accepted_job_ends_once(make_stack, tmp_path, pytestconfig):
    seed = pytestconfig.getoption("--fault-seed")
    with make_stack(tmp_path / "live", **IMPATIENT) as stack, ThreadPoolExecutor() as pool:
        traffic = Traffic(stack, workload.seed(stack, [*MODELS, DOOMED]), seed)
        faults = Faults(stack, seed)
        doomed = traffic.calibrate(DOOMED)
        working, plan = pool.submit(traffic.run), faults.plan(pytestconfig.getoption("--faults"))
        try:
            for fault in plan:
                faults.wait_for_a_running_job()
                fault()
            faults.wait_for_a_running_job()
            stack.json("backup", tmp_path / "backup.zip")
        finally:
            traffic.stopping.set()
        working.result()
        active = "SELECT id FROM calibration_job WHERE status IN ('queued', 'running')"
        wait_for(lambda: not stack.query(active), "the last job to end", seconds=180)

        outcomes = check_jobs(stack, traffic.jobs, doomed)
        check_history(stack, traffic)
        print(f"\n{len(plan)} faults; jobs by status and attempts: {sorted(outcomes.items())}")
        assert outcomes["done", 1] >= len(plan) / 2
        assert outcomes["done", 2] >= 1
    assert Stack(tmp_path / "restored").json("restore", tmp_path / "backup.zip")["intact"]


def check_jobs(stack, accepted, doomed):
    rows = stack.query("SELECT id, status, attempts, version_id, error FROM calibration_job")
    jobs = {job: rest for job, *rest in rows}
    assert accepted <= jobs.keys()
    for status, _, version, error in jobs.values():
        assert (status == "done") == (version is not None) == (not error)
        assert "fault of its own" not in error
    made = sorted(version for *_, version, _ in jobs.values() if version)
    assert made == sorted(version for (version,) in stack.query("SELECT id FROM calibration_version"))
    assert jobs[doomed][:2] == ["failed", 3]
    return Counter((status, attempts) for status, attempts, *_ in jobs.values())


def check_history(stack, traffic):
    assert stack.json("verify_history")["intact"]
    in_production = "SELECT model_id, version_id FROM calibration_standing WHERE status = 'production'"
    pointers = "SELECT id, production_id FROM calibration_marketingmodel"
    assert sorted(stack.query(in_production)) == sorted(stack.query(pointers))
    for (summary,) in stack.query("SELECT summary_json FROM calibration_version"):
        absorbed = json.loads(summary)["absorbed_tests"]
        assert len(absorbed) == len(set(absorbed))
    of_model = "JOIN calibration_marketingmodel m ON m.id = model_id"
    assert traffic.tests <= set(stack.query(f"SELECT name, test_id FROM calibration_lifttest {of_model}"))
    decisions = (
        f"SELECT name, number, action FROM reviews_decision JOIN calibration_version v ON v.id = version_id {of_model}"
    )
    assert traffic.decisions <= set(stack.query(decisions))
