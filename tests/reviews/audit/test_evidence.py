import hashlib
import io
import json
import re
import zipfile

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from calibration import triggers
from calibration.core.options import Adjustment, CycleOptions
from calibration.models import Record
from calibration.services import runner
from reviews import services
from reviews.models import Decision


def failing_sums(pack):
    """What `sha256sum -c` would report."""
    sums = dict(reversed(line.split("  ")) for line in pack.read("SHA256SUMS").decode().splitlines())
    assert set(sums) == set(pack.namelist()) - {"SHA256SUMS"}
    return [name for name, digest in sums.items() if hashlib.sha256(pack.read(name)).hexdigest() != digest]


def test_the_pack_of_a_revision_holds_the_override_and_its_reason_and_needs_no_network(flagged, lead, client_for):
    options = CycleOptions(adjustments={"t1": Adjustment(full_weight=True)})
    revised = runner.run_now(services.revise(flagged, lead, "<b>Sound</b> design", options, wake=False).job)
    client = client_for(lead)
    pack = zipfile.ZipFile(io.BytesIO(client.get(reverse("evidence_zip", args=["brand", 3])).getvalue()))
    assert failing_sums(pack) == []

    report = pack.read("report.html").decode()
    assert all(text in report for text in ("&lt;b&gt;Sound", "Full weight: Yes", revised.state_hash, "Test t1"))
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", report)
    record = json.loads(pack.read("record.json"))
    assert (record["version"]["version"], record["inputs"]["options"]["adjustments"]["t1"]["full_weight"]) == (3, True)
    assert "Full weight: Yes" in client.get(reverse("evidence_pack", args=["brand", 3])).text


def test_a_changed_reason_shows_in_the_report_the_sums_and_the_exit_code(flagged, lead, tmp_path):
    services.confirm(flagged, lead, "In doubt")
    with triggers.lifted():
        Decision.objects.update(reason="Beyond doubt")
    with pytest.raises(CommandError, match="no longer has the hash") as failure:
        call_command("evidence_pack", "brand", "--output", tmp_path, stdout=io.StringIO())
    pack = zipfile.ZipFile(tmp_path / "brand-v2-evidence.zip")
    (failed,) = failing_sums(pack)
    assert failure.value.returncode == 1 and failed.endswith("-decision.json")
    assert "Do not rely on this report" in pack.read("report.html").decode()


def test_the_report_shows_a_record_as_it_is_now_even_just_after_it_was_shown(flagged, auditor, client_for):
    client, address = client_for(auditor), reverse("evidence_pack", args=["brand", 2])
    assert "Test t1" in client.get(address).text
    with triggers.lifted():
        Record.objects.filter(version=flagged).update(cycle_json=flagged.record.cycle_json.replace('"t1"', '"other"'))
    page = client.get(address).text
    assert "Test other" in page and "Do not rely on this report" in page


def test_the_command_overwrites_nothing(model, tmp_path):
    (tmp_path / "kept.zip").write_text("mine")
    with pytest.raises(CommandError, match="exists"):
        call_command("evidence_pack", "brand", "--output", tmp_path / "kept.zip")
    assert (tmp_path / "kept.zip").read_text() == "mine"
