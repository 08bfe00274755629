"""A worker goes on after Redis was away at the end of a job, when it could not acknowledge the message."""

from tests import workload
from tests.crashes.traffic import Traffic
from tests.servers import wait_for
from tests.stack import company_stack, needs_servers


@needs_servers
def test_a_worker_takes_jobs_again_after_a_failed_acknowledgement(tmp_path):
    with company_stack(tmp_path, UMP_SWEEP_SECONDS="1") as stack:
        traffic = Traffic(stack, workload.seed(stack, ["brand"]), 0)
        stack.start_web()

        def reaches(job, *statuses):
            query = f"SELECT status FROM calibration_job WHERE id = {job}"
            return wait_for(lambda: stack.query(query)[0][0] in statuses, f"job {job}: {statuses}", 90, every=0.01)

        first = traffic.calibrate("brand")
        stack.start("worker", "--queue", "quick")
        reaches(first, "running", "done")
        stack.redis.stop()
        reaches(first, "done")
        wait_for(lambda: "Couldn't ack" in stack.log.read_text() or "broker lost" in stack.log.read_text(), "the loss")
        stack.redis.start()
        assert reaches(traffic.calibrate("brand"), "done")
