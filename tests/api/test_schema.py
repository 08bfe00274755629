"""Generated requests against the published schema. UMP_TEST_FUZZ_EXAMPLES makes the run longer."""

import os

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from calibration.models import Job
from reviews import services

EXAMPLES = int(os.environ.get("UMP_TEST_FUZZ_EXAMPLES", 4))
CHECKS = ("not_a_server_error", "status_code_conformance", "content_type_conformance", "response_schema_conformance")


@pytest.fixture
def application():
    """The real application, inside the test's transaction."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def test_no_request_breaks_the_server_or_the_schema(api, application, lead, flagged, add_test):
    services.comment(flagged, lead, "Seen.")
    waiting = add_test(flagged.model, "t2", "search")
    headers = {"Authorization": f"Bearer {api(lead).token}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", application, headers=headers)
    schema.validate()
    checks.load_all_checks()
    chosen = checks.CHECKS.get_by_names(CHECKS)
    answered = set()

    def try_out(operation):
        real = {"name": "brand", "number": 2, "id": Job.objects.last().pk if "jobs" in operation.path else waiting.pk}
        modes = [GenerationMode.POSITIVE] + [GenerationMode.NEGATIVE] * bool(operation.body or operation.query)

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]), st.integers(0, 4))
        def send(case, dice):
            if dice < 4:  # mostly at things that exist, as a made-up name gets no further than a 404
                case.path_parameters = {name: real[name] for name in case.path_parameters or {}}
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            case.validate_response(response, checks=chosen)
            if response.status_code < 300:
                answered.add(operation.label)

        send()

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        try_out(operation)
    assert len(answered) > len(operations) / 2, "most requests were refused, so few answers were checked"
