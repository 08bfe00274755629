"""Copy a store's rows between databases of the same schema, of either kind."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction

from ump_site import schema

OUR_APPS = ("calibration", "reviews", "accounts")
UNUSED_TABLES = {"calibration_user_groups", "calibration_user_user_permissions"}
ROWS_AT_A_TIME = 200


def tables() -> list[type[models.Model]]:
    """Everything but sessions, lockouts and what `migrate` fills in."""
    found = (model for app in OUR_APPS for model in apps.get_app_config(app).get_models(include_auto_created=True))
    return [model for model in found if model._meta.db_table not in UNUSED_TABLES]


@contextmanager
def sqlite_file(path: Path) -> Iterator[str]:
    """Open `path` as a second database, brought up to this release's schema. Yields its alias."""
    alias = "backup"
    config = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[alias] = connections.configure_settings(config)[DEFAULT_DB_ALIAS]
    try:
        if not schema.is_current(alias):
            schema.migrate(alias)
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def write_snapshot(path: Path) -> None:
    """Write the store as it is at one instant to a SQLite file, while others go on using it."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            connection.connection.backup(copy)
            copy.executescript("PRAGMA journal_mode=DELETE; PRAGMA secure_delete=ON; DELETE FROM django_session;")
        return
    with sqlite_file(path) as target, transaction.atomic(), transaction.atomic(target):
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        copy_rows(DEFAULT_DB_ALIAS, target)


def copy_rows(source: str, target: str) -> None:
    """Call it inside a transaction on the target: foreign keys are checked when that commits."""
    database = connections[target]
    quote = database.ops.quote_name
    with database.cursor() as cursor:
        for table in tables():
            # Plain inserts: the ORM's would stamp `auto_now_add` columns anew.
            fields = table._meta.concrete_fields
            columns = ", ".join(quote(str(field.column)) for field in fields)
            insert = f"INSERT INTO {quote(table._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
            stored = table._base_manager.using(source).order_by("pk").values_list(*(field.attname for field in fields))
            rows = (
                [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
                for row in stored.iterator(ROWS_AT_A_TIME)
            )
            while batch := list(islice(rows, ROWS_AT_A_TIME)):
                cursor.executemany(insert, batch)
        for statement in database.ops.sequence_reset_sql(no_style(), tables()):
            cursor.execute(statement)
