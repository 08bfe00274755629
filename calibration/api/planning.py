"""Budget impact, what to test next, and planned tests."""

from datetime import datetime
from typing import Annotated

from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access, selectors
from calibration.api.base import Endpoint, Input, operation
from calibration.api.paging import Key, Page, PageQuery, page_of
from calibration.core.base import Frozen
from calibration.core.planning.budget import BudgetImpact, Limit
from calibration.core.planning.design import Design, Forecast
from calibration.core.planning.value import Ranking
from calibration.services import budgets, plans

ProductionByDefault = Annotated[Key | None, Meta(description="A version's number; production by default.")]


class BudgetQuery(Input, frozen=True):
    before: Annotated[Key | None, Meta(description="A version's number; the parent of `after` by default.")] = None
    after: ProductionByDefault = None
    bound: Annotated[float, Meta(ge=0, le=1, description="How far any channel may move; 0.3 is 30%.")] | None = None


class BudgetRequest(BudgetQuery, frozen=True):
    limits: Annotated[dict[str, Limit], Meta(description="Bounds by channel, in place of `bound`.")] = {}


class VersionQuery(Input, frozen=True):
    version: ProductionByDefault = None


class ForecastRequest(Input, frozen=True):
    design: Design
    version: ProductionByDefault = None


class PlanRequest(Input, frozen=True):
    test_id: str
    design: Design
    version: ProductionByDefault = None


class Plan(Frozen, frozen=True):
    test_id: str
    version: int
    locked_at: datetime
    forecast: Forecast
    status: Annotated[str, Meta(description="awaited, followed or departed")]
    departures: list[str]


def _shape(progress: plans.Progress) -> Plan:
    plan = progress.plan
    return Plan(plan.test_id, plan.version.number, plan.created_at, plan.forecast, progress.status, progress.departures)


def _impact(request: Request, name: str, asked: BudgetQuery, limits: dict[str, Limit]) -> BudgetImpact:
    model = access.get_model(request.user, name)
    before, after = budgets.versions_to_compare(model, asked.before, asked.after)
    return budgets.compare_budgets(model, before, after, asked.bound, limits)


class Budget(Endpoint):
    tag = "Planning"
    token_scope = "read"  # nothing is stored

    @operation("Compare the best budget split under two versions", query=BudgetQuery, returns=BudgetImpact)
    def get(self, request: Request, name: str, query: BudgetQuery) -> BudgetImpact:
        return _impact(request, name, query, {})

    @operation("Compare budget splits with bounds by channel", body=BudgetRequest, returns=BudgetImpact)
    def post(self, request: Request, name: str, body: BudgetRequest) -> BudgetImpact:
        return _impact(request, name, body, body.limits)


class NextTests(Endpoint):
    tag = "Planning"

    @operation("Rank channels by the value of a test", query=VersionQuery, returns=Ranking)
    def get(self, request: Request, name: str, query: VersionQuery) -> Ranking:
        model = access.get_model(request.user, name)
        return budgets.ranked_tests(model, selectors.version_numbered(model, query.version))


class Forecasts(Endpoint):
    tag = "Planning"
    token_scope = "read"

    @operation("Forecast a proposed test", body=ForecastRequest, returns=Forecast, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, body: ForecastRequest) -> Forecast:
        model = access.get_model(request.user, name)
        return plans.forecast_test(model, selectors.version_numbered(model, body.version), body.design)


class Plans(Endpoint):
    tag = "Planning"

    @operation("List planned tests", query=PageQuery, returns=Page[Plan])
    def get(self, request: Request, name: str, query: PageQuery) -> Page[Plan]:
        model = access.get_model(request.user, name)
        page = page_of(request, query, model.planned_tests.select_related("version"), lambda plan: plan)
        return Page([_shape(progress) for progress in plans.progress_of(model, page.results)], page.next)

    @operation("Lock a test's design", body=PlanRequest, returns=Plan, roles=access.UPLOADERS, status=201)
    def post(self, request: Request, name: str, body: PlanRequest) -> Plan:
        model = access.get_model(request.user, name)
        version = selectors.version_numbered(model, body.version)
        plan = plans.save_plan(model, version, body.design, body.test_id, access.signed_in(request))
        return _shape(plans.Progress(plan, None, []))


urlpatterns = [
    path("models/<str:name>/budget/", Budget.as_view(), name="budget"),
    path("models/<str:name>/next-tests/", NextTests.as_view(), name="next_tests"),
    path("models/<str:name>/forecasts/", Forecasts.as_view(), name="forecasts"),
    path("models/<str:name>/plans/", Plans.as_view(), name="plans"),
]
