import pytest
from django.db import connection
from django.test import Client

from calibration import storage, triggers
from calibration.models import Role
from tests import factories


@pytest.fixture(autouse=True, scope="session")
def _emptiable_database():
    """A test that commits ends by emptying the database, which the append-only triggers would refuse."""
    operations = type(connection.ops)
    flush = operations.execute_sql_flush

    def flush_without_triggers(self, statements):
        with triggers.lifted():
            flush(self, statements)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "execute_sql_flush", flush_without_triggers)
        yield


@pytest.fixture
def analyst(db):
    return factories.make_user("analyst", Role.ANALYST)


@pytest.fixture
def lead(db):
    return factories.make_user("lead", Role.LEAD)


@pytest.fixture
def other_lead(db):
    return factories.make_user("second-lead", Role.LEAD)


@pytest.fixture
def auditor(db):
    return factories.make_user("auditor", Role.AUDITOR)


@pytest.fixture
def client_for(db):
    def sign_in(user):
        client = Client()
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def model(db):
    """A national Tier B model, "brand", with the channels tv, search and social, and version 1 in production."""
    return factories.make_model()


@pytest.fixture
def add_test(db):
    return factories.add_test


@pytest.fixture
def calibrate(db):
    return factories.calibrate


@pytest.fixture
def run_jobs(db):
    return factories.run_jobs


@pytest.fixture
def flagged(model, analyst):
    """Version 2 of `model`: provisional, because the analyst's test t1 conflicts with version 1."""
    factories.add_test(model, "t1", z=-2.3, precision=0.6, user=analyst)
    return factories.calibrate(model, analyst)


@pytest.fixture
def own_files(settings, tmp_path):
    """A file store for this test alone, which it may damage."""
    settings.MEDIA_ROOT = tmp_path / "files"
    storage.warm.clear()
