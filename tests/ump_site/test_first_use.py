"""The `ump` script on stores that are new, broken or misconfigured."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.stack import Stack, company_stack, needs_servers

HEAVY = ("celery", "h5py", "numba", "nutpie", "pandas", "plotly", "scipy", "rest_framework.views", "ump_site.urls")


def add_users_at_once(stack):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: stack.json("add_user", name, "--role", "lead"), "abc"))
    assert stack.json("verify_history")["entries"] == 3


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("first-use"))
    add_users_at_once(stack)
    return stack


def test_the_store_is_its_owners_alone(stack):
    data = stack.folder / "data"
    assert data.stat().st_mode & 0o777 == 0o700
    assert (data / "secret_key").stat().st_mode & 0o777 == 0o600
    assert len((data / "secret_key").read_text()) >= 50


@needs_servers
def test_postgresql_sets_itself_up_under_concurrent_first_use(tmp_path):
    with company_stack(tmp_path) as stack:
        add_users_at_once(stack)


def test_an_ordinary_command_imports_nothing_heavy(stack):
    traced = Stack(stack.folder, command=(sys.executable, "-X", "importtime", "-m", "ump_site"))
    imported = {line.rpartition("|")[2].strip() for line in traced.run("show_version", "x").stderr.splitlines()}
    assert "django.db" in imported
    assert not imported.intersection(HEAVY)


def test_check_deploy_is_clean_and_no_migration_is_missing(stack):
    deployed = Stack(stack.folder, UMP_URL="https://ump.example.com")
    for arguments in (["check", "--deploy", "--fail-level", "WARNING"], ["makemigrations", "--check", "--skip-checks"]):
        done = deployed.run(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "value"), [("DATABASE_URL", "mysql://db/ump"), ("UMP_URL", "ump.example.com"), ("UMP_SMTP_PORT", "smtp")]
)
def test_a_wrong_variable_is_named(stack, name, value):
    done = Stack(stack.folder, **{name: value}).run("verify_history")
    assert done.returncode == 2
    assert done.stderr.startswith(name)


def test_a_foreign_file_or_a_newer_store_is_refused_and_left_alone(tmp_path):
    database = tmp_path / "data" / "ump.sqlite3"
    database.parent.mkdir()
    database.write_text("not a database")
    assert "cannot be opened" in Stack(tmp_path).run("verify_history").stderr
    assert database.read_text() == "not a database"
    database.unlink()
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE django_migrations AS SELECT 'calibration' AS app, '9999_later' AS name")
    assert "newer release" in Stack(tmp_path).run("verify_history").stderr
