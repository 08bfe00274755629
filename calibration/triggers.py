"""Database triggers that keep the append-only tables so.

They are installed after every `migrate`, not by a migration: SQLite drops a table's triggers when it rebuilds it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import UniqueConstraint
from django.db.models.options import Options

from calibration.models import AppendOnly

REFUSAL = "history is append-only"
TRIGGER_NAMES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid)",
}
POSTGRESQL_FUNCTION = f"""
    CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION '{REFUSAL}' USING ERRCODE = 'integrity_constraint_violation'; END $$
"""


def _unique_keys(table: Options) -> list[list[str]]:
    keys = [[field.name] for field in table.concrete_fields if field.unique]
    keys += [list(rule.fields) for rule in table.constraints if isinstance(rule, UniqueConstraint)]
    columns = {field.name: str(field.column) for field in table.concrete_fields}
    return [[columns[name] for name in key] for key in keys]


def _sqlite_triggers(table: Options) -> dict[str, str]:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
    # REPLACE deletes the row in its way without firing the delete trigger, so the insert itself is refused.
    matches = (" AND ".join(f'"{column}" = NEW."{column}"' for column in key) for key in _unique_keys(table))
    clash = " OR ".join(f"EXISTS (SELECT 1 FROM {table.db_table} WHERE {match})" for match in matches)
    return {
        "update": f"BEFORE UPDATE ON {table.db_table} {refuse}",
        "delete": f"BEFORE DELETE ON {table.db_table} {refuse}",
        "replace": f"BEFORE INSERT ON {table.db_table} WHEN {clash} {refuse}",
    }


def _postgresql_triggers(table: Options) -> dict[str, str]:
    events = "UPDATE OR DELETE OR TRUNCATE"
    return {"change": f"BEFORE {events} ON {table.db_table} FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"}


def _triggers(using: str) -> Iterator[tuple[str, str, str]]:
    """For each trigger, its name and the statements that drop it and create it."""
    connection = connections[using]
    existing = connection.introspection.table_names()
    on_sqlite = connection.vendor == "sqlite"
    for model in apps.get_models():
        table = model._meta
        if issubclass(model, AppendOnly) and table.db_table in existing:
            for event, definition in (_sqlite_triggers if on_sqlite else _postgresql_triggers)(table).items():
                name = f"{table.db_table}_refuse_{event}"
                drop = f"DROP TRIGGER IF EXISTS {name}" + ("" if on_sqlite else f" ON {table.db_table}")
                yield name, drop, f"CREATE TRIGGER {name} {definition}"


def install(using: str = DEFAULT_DB_ALIAS, **signal_arguments: object) -> None:
    connection = connections[using]
    with transaction.atomic(using), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(POSTGRESQL_FUNCTION)
        for _, drop, create in _triggers(using):
            cursor.execute(drop)
            cursor.execute(create)


def install_if_missing(using: str = DEFAULT_DB_ALIAS) -> None:
    """A plain `migrate` that is killed after its last migration leaves the schema current, but unguarded."""
    connection = connections[using]
    with connection.cursor() as cursor:
        cursor.execute(TRIGGER_NAMES[connection.vendor])
        present = {name for (name,) in cursor.fetchall()}
    if any(name not in present for name, _, _ in _triggers(using)):
        install(using)


@contextmanager
def lifted(using: str = DEFAULT_DB_ALIAS) -> Iterator[None]:
    """Allow changes for a while, as emptying a test database needs."""
    connections[using].check_constraints()  # PostgreSQL will not alter a table that has deferred checks to run
    with connections[using].cursor() as cursor:
        for _, drop, _ in _triggers(using):
            cursor.execute(drop)
    try:
        yield
    finally:
        install(using)
