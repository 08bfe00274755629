"""Starting a calibration cycle, or trying one."""

from typing import Annotated, Literal

from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access
from calibration.api.base import Endpoint, Input, operation
from calibration.api.jobs import JobShape, job_shape
from calibration.core.base import Route
from calibration.core.options import CycleOptions, Overlap
from calibration.core.record import CycleRecord
from calibration.services import cycles


class CycleRequest(Input, frozen=True):
    tests: Annotated[
        tuple[str, ...],
        Meta(max_length=cycles.MOST_TESTS, description="Test ids. With none, the tests that no cycle has taken."),
    ] = ()
    route: Route | None = None
    procedure: Literal["BH", "BY"] = "BH"
    overlap: Overlap | None = None

    @property
    def options(self) -> CycleOptions:
        return CycleOptions(self.route, self.procedure, self.overlap)


class Cycles(Endpoint):
    tag = "Cycles"

    @operation("Start a cycle", body=CycleRequest, returns=JobShape, status=202, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, body: CycleRequest) -> JobShape:
        """The job makes one version, which is published at once if there is nothing to review."""
        model, user = access.get_model(request.user, name), access.signed_in(request)
        return job_shape(cycles.request_cycle(model, user=user, test_ids=body.tests, options=body.options))


class DryRun(Endpoint):
    tag = "Cycles"

    @operation("Try a cycle", body=CycleRequest, returns=CycleRecord, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, body: CycleRequest) -> CycleRecord:
        """Checks 0 to 4 against production, and the route that would be tried. Nothing is stored."""
        return cycles.dry_run(access.get_model(request.user, name), body.tests, body.options)


class Refit(Endpoint):
    tag = "Cycles"

    @operation("Start the pending refit", returns=JobShape, status=202, roles=access.UPLOADERS)
    def post(self, request: Request, name: str) -> JobShape:
        """A fallback queues this by itself. Ask again if that refit failed or was reverted."""
        return job_shape(cycles.request_refit(access.get_model(request.user, name), user=access.signed_in(request)))


urlpatterns = [
    path("models/<str:name>/cycles/", Cycles.as_view(), name="cycles"),
    path("models/<str:name>/dry-run/", DryRun.as_view(), name="dry_run"),
    path("models/<str:name>/refit/", Refit.as_view(), name="refit"),
]
