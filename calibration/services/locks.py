"""Locks, held to the end of the transaction. Take the model's first and the log's last.

SQLite needs neither: its transactions begin with the write lock.
"""

from django.db import connection

from calibration.models import MarketingModel

LOG_LOCK_ID = 0x554D504C


def lock_model(model: MarketingModel) -> MarketingModel:
    """The model as it is now. Every write to a model starts here."""
    return MarketingModel.objects.select_for_update(no_key=True).get(pk=model.pk)


def lock_log() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [LOG_LOCK_ID])
