"""Stores that earlier releases wrote still open, verify and take new work. Never rewrite one that was released."""

import json
import zipfile

import pytest

from tests.stack import Stack
from tests.ump_site.released import FOLDER

BACKUPS = sorted(FOLDER.glob("*.zip"))
READ_EVERYTHING = """
from django.test import Client
from calibration import selectors, storage
from calibration.models import Job, User, Version

client = Client(headers={"host": "localhost"})
client.force_login(User.objects.get(username="lead"))
for version in Version.objects.all():
    storage.load_state(version.state_hash), selectors.version_response(version), version.record.inputs
    for page in ("", "tests/", "plan/", "history/", f"versions/{version.number}/"):
        assert client.get(f"/models/{version.model.name}/{page}").status_code == 200
assert all(job.order for job in Job.objects.all())
"""


def holds(now, then):
    """A later release may add fields, but not change or drop one."""
    return all(holds(now[key], value) for key, value in then.items()) if isinstance(then, dict) else now == then


def test_there_is_one():
    assert BACKUPS


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_it_opens_in_place(backup, tmp_path):
    expected, stack = json.loads(backup.with_suffix(".json").read_text()), Stack(tmp_path)
    with zipfile.ZipFile(backup) as archive:
        archive.extractall(tmp_path / "data")
    for name, version in expected["production"].items():
        assert holds(stack.json("show_version", name), version)
    stack.python(READ_EVERYTHING)
    assert "queued" in stack.json("calibrate", "brand")["version"]["absorbed_tests"]
    assert stack.json("verify_history", "--head", expected["head"])["intact"]


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_it_restores(backup, tmp_path):
    expected = json.loads(backup.with_suffix(".json").read_text())
    assert Stack(tmp_path).json("restore", backup)["head"] == expected["head"]
