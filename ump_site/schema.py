"""Bring the database up to this release's schema, once, however many processes start together."""

import pkgutil
from contextlib import nullcontext
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from filelock import FileLock

from calibration import triggers

MIGRATION_LOCK_ID = 0x554D50  # "UMP"


def ensure_schema() -> None:
    """Apply missing migrations. On a store that is up to date this is a few small queries."""
    # SQLite does not wait for its turn when two first connections both choose the journal mode.
    one_at_a_time = FileLock(settings.DATA_DIR / "setup.lock") if connection.vendor == "sqlite" else nullcontext()
    try:
        with one_at_a_time:
            if is_current():
                triggers.install_if_missing()
            else:
                migrate()
    except (DatabaseError, OSError) as error:
        raise ImproperlyConfigured(f"The store cannot be opened: {error}") from error


def migrate(using: str = DEFAULT_DB_ALIAS) -> None:
    """In one transaction: a kill leaves the old schema, never new tables without their append-only triggers."""
    database = connections[using]
    with database.constraint_checks_disabled(), transaction.atomic(using):
        if database.vendor == "postgresql":
            database.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK_ID])
        call_command("migrate", database=using, interactive=False, verbosity=0, skip_checks=True)


def is_current(using: str = DEFAULT_DB_ALIAS) -> bool:
    shipped, applied = _shipped_migrations(), _applied_migrations(using)
    known_apps = {app for app, _ in shipped}
    unknown = sorted(f"{app}.{name}" for app, name in applied - shipped if app in known_apps)
    if unknown:
        raise ImproperlyConfigured(
            f"A newer release wrote this store (migration {unknown[0]}). Upgrade UMP to open it."
        )
    return shipped <= applied


def _shipped_migrations() -> set[tuple[str, str]]:
    # Listing the files spares every command the import of all migrations.
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
        if not module.ispkg and not module.name.startswith("_")
    }


def _applied_migrations(using: str) -> set[tuple[str, str]]:
    with connections[using].cursor() as cursor:
        if "django_migrations" not in connections[using].introspection.table_names(cursor):
            return set()
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())
