import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from calibration import triggers
from calibration.core.state import State
from calibration.formats.models.bundle.writer import write_bundle
from calibration.models import Job, LogEntry, MarketingModel, User
from calibration.services import computing, members
from tests import factories


def ump(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


def ump_json(*arguments):
    return json.loads(ump(*arguments, "--json"))


def refusal(*arguments):
    with pytest.raises(CommandError) as caught:
        ump(*arguments)
    assert caught.value.returncode == 2
    return str(caught.value)


def review(action, *more, number=2):
    return ("review", "brand", number, action, "--user", "lead", "--reason", "Checked.", *more)


@pytest.fixture
def bundle(tmp_path):
    imported = factories.small_model()
    with (tmp_path / "model.zip").open("wb") as stream:
        write_bundle(State(imported.model, "B", imported.draws), "a simulation", "", stream)
    return tmp_path / "model.zip"


def test_import_prints_the_contracts_version(db, bundle):
    version = ump_json("import_model", bundle, "--name", "brand", "--contains", "a", "b", "--contains", "c")
    wanted = {"model": "brand", "version": 1, "parent": None, "tier": "B", "status": "production"}
    assert version.items() >= {**wanted, "absorbed_tests": ["a", "b", "c"], "refit_pending": False}.items()
    tv = version["channels"]["tv"]
    assert tv["roas"]["mean"] == pytest.approx(tv["contribution"]["mean"] / tv["spend"])
    assert (tv["dependence"], tv["mroas"].keys() >= {"mean", "sd"}) == ("joint", True)
    assert ump_json("show_version", "brand") == version
    assert "It waits for a lead" in ump("import_model", bundle, "--name", "brand")


def test_a_truncated_file_stores_nothing(db, own_files, settings, bundle):
    bundle.write_bytes(bundle.read_bytes()[:5000])
    assert "model.zip" in refusal("import_model", bundle, "--name", "brand")
    assert not (MarketingModel.objects.exists() or Job.objects.exists() or settings.MEDIA_ROOT.exists())


def test_calibrate_prints_the_contracts_record(model, add_test):
    add_test(model, "t1", z=1)
    assert "nothing is stored" in ump("calibrate", "brand", "--dry-run")
    record = ump_json("calibrate", "brand", "--route", "r4")
    [test] = record["tests"]
    assert (record["version"]["version"], record["conflict"]["procedure"], record["conflict"]["m"]) == (2, "single", 1)
    assert test.items() >= {"test_id": "t1", "disposition": "applied", "route": "R4", "excision": None}.items()
    assert test["after"]["mean"] > test["before"]["mean"]
    assert ump_json("show_version", "brand", "--record") == record


def test_an_interrupted_command_leaves_no_job_behind(model, add_test, monkeypatch):
    def interrupt(recipe, run):
        raise KeyboardInterrupt

    add_test(model, "t1")
    monkeypatch.setattr(computing, "compute", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ump("calibrate", "brand")
    assert Job.objects.last().status == "cancelled"


def test_revisions_build_on_each_other(flagged, lead):
    assert "G-CAL-01" in ump("show_version", "brand", "--number", 2, "--record")
    assert ump_json(*review("revise", "--full-weight", "t1"))["version"] == 3
    assert ump_json(*review("revise", "--set", "t1.se_widening=2", number=3))["status"] == "provisional"
    adjustment = flagged.model.versions.get(number=4).record.cycle.options.adjustment("t1")
    assert (adjustment.full_weight, adjustment.se_widening) == (True, 2)
    assert ump_json(*review("confirm", number=4))["status"] == "production"
    assert ump_json(*review("revert", "--reject", number=4))["version"] == 1
    assert flagged.model.tests.get().status == "waiting"


def test_bad_requests_say_what_is_wrong_and_change_nothing(flagged, lead):
    entries = LogEntry.objects.count()
    assert "Did you mean 'brand'" in refusal("show_version", "brnd")
    assert "its last is 2" in refusal("show_version", "brand", "--number", 10**30)
    assert "goes with revise" in refusal(*review("confirm", "--full-weight", "t1"))
    assert "unknown test 't2'" in refusal(*review("revise", "--full-weight", "t2"))
    assert "se_widening" in refusal(*review("revise", "--set", "t1.se_widening=0.5"))
    assert "role of lead" in refusal(*review("confirm", "--user", "analyst"))
    assert LogEntry.objects.count() == entries
    members.set_members(flagged.model, [], True, None)
    assert "not a member" in refusal(*review("confirm"))


def test_add_user(db):
    added = ump_json("add_user", "second-lead", "--role", "lead", "--email", "lead@example.com")
    user = User.objects.get()
    assert (user.role, user.is_superuser, user.check_password(added["password"])) == ("lead", False, True)
    assert added["password"] not in LogEntry.objects.get().body
    assert "already" in refusal("add_user", "Second-Lead", "--role", "auditor")
    assert "valid username" in refusal("add_user", "two words", "--role", "auditor")


def test_verify_history_exits_1_once_altered(model):
    assert ump_json("verify_history")["head"] in ump("verify_history")
    with triggers.lifted():
        LogEntry.objects.filter(sequence=2).update(actor="lead")
    with pytest.raises(CommandError, match="Entry 2") as caught:
        ump("verify_history")
    assert caught.value.returncode == 1
