"""Bring the database up to this release's schema, once, however many processes start together."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection

MIGRATION_LOCK_ID = 0x554D50  # "UMP"


def ensure_schema() -> None:
    """Apply missing migrations. On a store that is up to date this is two small queries."""
    try:
        if is_current():
            return
    except OperationalError as error:
        raise ImproperlyConfigured(f"The database cannot be opened: {error}") from error
    with _migration_lock():
        if not is_current():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def is_current() -> bool:
    shipped, applied = shipped_migrations(), applied_migrations()
    known_apps = {app for app, _ in shipped}
    unknown = sorted(f"{app}.{name}" for app, name in applied - shipped if app in known_apps)
    if unknown:
        raise ImproperlyConfigured(
            f"A newer release wrote this store (migration {unknown[0]}). Upgrade UMP to open it."
        )
    return shipped <= applied


def shipped_migrations() -> set[tuple[str, str]]:
    # Listing the files spares every command the import of all migrations.
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
        if not module.ispkg and not module.name.startswith("_")
    }


def applied_migrations() -> set[tuple[str, str]]:
    with connection.cursor() as cursor:
        if "django_migrations" not in connection.introspection.table_names(cursor):
            return set()
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        from filelock import FileLock

        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK_ID])
