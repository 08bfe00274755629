"""A small history with every kind of row, made through the real services in whatever store is configured."""

from datetime import date

from django.core.files.base import ContentFile

from calibration.core.mmm.model import Outcome, ReportedChannel, ReportedModel
from calibration.core.planning.design import Design
from calibration.core.state import Imported
from calibration.models import Role, User
from calibration.services import cycles, members, plans, uploads
from calibration.simulation import simulated_model, simulated_rows
from reviews import services as reviews
from tests import factories
from ump_site.accounts.services import issue_token


def build():
    """Leaves `brand` with a provisional version in the queue and a job that no worker has taken."""
    analyst, lead = factories.make_user("analyst", Role.ANALYST), factories.make_user("lead", Role.LEAD)
    issue_token(lead, "planner", ["read"], 30)
    model = factories.make_model("brand", simulated_model(weeks=26, channels=2, draws=1600), analyst)
    members.set_members(model, [analyst, lead], True, lead)

    def cycle(test_id, channel, z):
        factories.add_test(model, test_id, channel, user=analyst, z=z, precision=0.4)
        return factories.calibrate(model, analyst)

    cycle("agrees", "tv", 0.3)
    reviews.confirm(cycle("confirmed", "search", -2.4), lead, "The holdout was clean: 5 € well spent.")
    reviews.revert(cycle("reverted", "tv", 2.6), lead, "A promotion ran in the control regions.")
    reviews.comment(cycle("waits", "search", 2.6), analyst, "Checked against the invoice.")
    factories.add_test(model, "queued", "tv", user=analyst, precision=0.4)
    cycles.request_cycle(model, user=analyst, wake=False)
    uploads.stage(ContentFile(b"test_id,channel\n", name="draft.csv"), analyst, model)


def add_other_tiers():
    """A fitted model with a refit and a planned test, and a vendor's totals: each stores values of other types."""
    analyst = User.objects.get(username="analyst")
    fitted = factories.make_model("fitted", simulated_rows(weeks=60, channels=2), analyst)
    factories.add_test(fitted, "refitted", user=analyst)
    factories.calibrate(fitted, analyst)
    design = Design(channel="search", change=-1, start=date(2026, 1, 5), weeks=4, se=50_000)
    plans.save_plan(fitted, fitted.production, design, "planned", analyst)
    totals = ReportedModel(Outcome("revenue", "USD"), "USD", (ReportedChannel("tv", spend=1e6, contribution=2e6),))
    factories.make_model("totals", Imported(totals, None, source="a vendor"), analyst)
