"""A model with one of everything, and a request for each URL of the site that points at it."""

import io
import re
import zipfile
from copy import deepcopy
from dataclasses import dataclass
from datetime import date

from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver, reverse
from django.utils import timezone
from msgspec.structs import replace

from calibration.core.mmm.model import Draws, Outcome
from calibration.core.planning.design import Design
from calibration.core.policy import Alias
from calibration.models import MarketingModel
from calibration.services import cycles, plans, policies, uploads
from calibration.simulation import simulated_model
from reviews import services as reviews
from tests import factories
from ump_site.accounts.models import Token

WRITING = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!django_session)')


def routes(patterns=None, prefix="", arguments=()):
    """Every URL of the site, as its name and the names of its arguments."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        so_far = [*arguments, *pattern.pattern.regex.groupindex]
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix, so_far)
        else:
            yield f"{prefix}{pattern.name}", so_far


ROUTES = dict(routes())


@dataclass
class World:
    model: MarketingModel
    channel: str
    keys: dict[str, int]

    def path(self, route, user=None):
        bare = route.removeprefix("api:")
        known = {"name": self.model.name, "number": 3, "kind": "csv", "tool": "pymc", "uidb64": "x", "token": "x"}
        known["pk"] = next((key for word, key in self.keys.items() if word in bare), None)
        if "prefix" in ROUTES[route]:
            known["prefix"] = Token.objects.create_key(user=user, name="own")[0].prefix if user else "x"
        if bare == "preview_model" and user and user.can_upload:
            known["pk"] = uploads.stage(ContentFile(b"x", name="model.csv"), user).pk
        return reverse(route, kwargs={argument: known[argument] for argument in ROUTES[route]})

    def query(self, route):
        return {
            "prior": {"channel": self.channel},
            "api:prior": {"channel": self.channel},
            "api:lift_table": {"tool": "pymc"},
            "api:comparison": {"a": 1, "b": 3},
            "api:production_on": {"day": timezone.localdate()},
        }.get(route, {})

    def pages(self):
        """Each route with the addresses to read there, other file formats and filters included."""
        for route in ROUTES:
            yield route, self.path(route), self.query(route)
        for route in ("export_tests", "test_template", "lift_table", "export_version"):
            yield route, self.path(route).replace("csv", "xlsx"), {}
        yield "export_version", self.path("export_version").replace("csv", "bundle"), {}
        for kind in ("csv", "xlsx"):
            yield "api:export_log", self.path("api:export_log"), {"format": kind}


def build(text, analyst, lead):
    """Every name and every reason in it starts with `text`. Version 3 waits for review, and a job for a worker."""
    channel, geo = f"{text} channel", f"{text} geo"
    model = factories.make_model(f"{text} model".replace("/", ""), _renamed(channel, geo, text), analyst)
    prose = f"{text} reason\r\nBcc: second line"
    policies.add_alias(model, Alias("channel", f"{text} alias", channel), user=analyst, reason=prose)
    factories.add_test(model, f"{text} first", channel, user=analyst, z=2.4, precision=0.4)
    reviews.confirm(factories.calibrate(model, analyst), lead, prose)
    factories.add_test(model, f"{text} second", channel, user=analyst, z=-2.4, precision=0.4, geos=(geo,))
    waiting = factories.calibrate(model, analyst)
    reviews.comment(waiting, analyst, prose)
    reviews.assign(waiting, lead, lead)
    design = Design(channel=channel, change=-1, start=date(2026, 1, 5), weeks=4, se=50_000)
    plan = plans.save_plan(model, model.production, design, f"{text} plan", analyst)
    test = factories.add_test(model, f"{text} third", "search", user=analyst)
    job = cycles.request_cycle(model, user=analyst, wake=False)
    upload = uploads.stage(ContentFile(b"x", name="model.csv"), analyst, model)
    keys = {"planned": plan.pk, "test": test.pk, "job": job.pk, "user": analyst.pk, "preview": upload.pk}
    return World(model, channel, keys)


def _renamed(channel, geo, text):
    imported = simulated_model(geos=2, weeks=52, channels=2)
    first, second = imported.model.channels
    outcome = Outcome(f"{text} revenue", "USD")
    model = replace(imported.model, channels=(replace(first, name=channel), second), geos=(geo, "b"), outcome=outcome)
    values = {key.replace(first.name, channel): draws for key, draws in imported.draws.values.items()}
    return replace(imported, model=model, draws=Draws(values, imported.draws.chains), source=f"{text} source")


def signed_in(user):
    client = Client()
    if user:
        client.force_login(user)
    return client


def attempt(client, method, path, data=None):
    """Make a request and undo it. Returns the response, and whether it wrote to the database."""
    as_json = {"content_type": "application/json"} if method != "get" and path.startswith("/api/") else {}
    cookies = deepcopy(client.cookies)
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        response = getattr(client, method)(path, data or {}, **as_json)
        response.body = response.getvalue()
        transaction.set_rollback(True)
    client.cookies = cookies
    return response, any(WRITING.match(query["sql"]) for query in queries)


def unpacked(content, name=""):
    """The content or, if it is a zip or a workbook, each file in it, with their names."""
    if not content.startswith(b"PK\x03\x04"):
        yield name, content
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.namelist():
            yield from unpacked(archive.read(member), member)
