import pytest
from django.db import transaction

from calibration.models import User
from tests import factories


@pytest.fixture(scope="module")
def people(django_db_setup, django_db_blocker):
    """A user of each kind. What a module builds on them is shared by its tests, and rolled back at its end."""
    with django_db_blocker.unblock(), transaction.atomic():
        found = {role: factories.make_user(role, role) for role in ("analyst", "lead", "auditor")}
        yield found | {"administrator": User.objects.create_superuser("administrator"), "anonymous": None}
        transaction.set_rollback(True)
