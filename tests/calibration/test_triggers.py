import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import IntegrityError, connection, models, transaction

from calibration import triggers
from calibration.models import AppendOnly, LogEntry, Version
from reviews import services

TABLES = [table for table in apps.get_models() if issubclass(table, AppendOnly)]


def refuses(statement):
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


def test_no_row_of_the_history_can_be_changed_or_deleted(flagged, lead):
    services.comment(flagged, lead, "Looks sound.")
    services.confirm(flagged, lead, "Design checked.")
    filled = [table for table in TABLES if table.objects.exists()]
    assert len(filled) >= 7
    for table in filled:
        name, key = table._meta.db_table, table._meta.pk.column
        refuses(f"UPDATE {name} SET {key} = {key}")
        refuses(f"DELETE FROM {name}")


def test_nor_replaced_or_truncated(model):
    connection.check_constraints()
    if connection.vendor == "sqlite":
        refuses("REPLACE INTO calibration_logentry SELECT * FROM calibration_logentry")
    else:
        refuses("TRUNCATE calibration_logentry")
    assert LogEntry.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_the_triggers_outlast_a_table_rebuild(model):
    old, wider = Version._meta.get_field("tier"), models.CharField(max_length=2)
    wider.set_attributes_from_name("tier")
    wider.model = Version
    with connection.schema_editor() as editor:
        editor.alter_field(Version, old, wider)
    with connection.schema_editor() as editor:
        editor.alter_field(Version, wider, old)
    call_command("migrate", verbosity=0, skip_checks=True)
    refuses("UPDATE calibration_version SET tier = 'A'")


def test_triggers_that_a_killed_migrate_left_off_are_put_back(model):
    with triggers.lifted():
        triggers.install_if_missing()
        refuses("UPDATE calibration_version SET tier = 'A'")
