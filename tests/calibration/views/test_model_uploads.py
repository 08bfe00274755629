import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from calibration import storage
from calibration.formats.models import limits
from calibration.models import Job, MarketingModel, StagedUpload, Version
from tests.formats.models import files

NO_TESTS = {"import": "1", "holds_tests": "no"}


@pytest.fixture
def client(client_for, analyst):
    return client_for(analyst)


@pytest.fixture
def bundle(tmp_path):
    return list(files.bundle(tmp_path / "bundle").iterdir())


def send(client, paths, name="shoes"):
    """Returns the address of the preview."""
    sent = [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]
    return client.post(reverse("upload_model"), {"name": name, "file": sent})["Location"]


def download(client, kind, number=1):
    return client.get(reverse("export_version", args=["brand", number, kind]))


def test_loose_files_are_previewed_and_nothing_is_stored_until_the_import(client, bundle, run_jobs):
    preview = send(client, bundle)
    page = client.get(preview)
    assert page.context["preview"].channels["tv"].spend == files.SPEND[0].sum()
    assert not Job.objects.exists()
    response = client.post(
        preview, {"import": "1", "holds_tests": "yes", "other_tests": "old 1\n\nold 2", "currency": "CHF"}
    )
    assert response["Location"] == reverse("job", args=[Job.objects.get().pk])
    run_jobs()
    version = Version.objects.get()
    assert (version.model.name, version.summary.absorbed_tests) == ("shoes", ("old 1", "old 2"))
    assert (version.facts.currency, version.facts.outcome.unit) == ("CHF", "CHF")
    assert version.summary.channels == page.context["preview"].channels
    assert not StagedUpload.objects.exists()


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        ({}, "Say whether any test is already inside"),
        ({"holds_tests": "yes"}, "Name the tests"),
        ({"holds_tests": "no", "other_tests": "t1"}, "You answered no"),
    ],
)
def test_the_question_of_tests_inside_must_be_answered(client, bundle, answer, says):
    assert says in client.post(send(client, bundle), {"import": "1"} | answer).text
    assert not Job.objects.exists()


def test_a_bad_cell_is_named_and_nothing_can_be_imported(client, tmp_path):
    folder = files.bundle(tmp_path, draws=files.changed(files.DRAWS, "decay[tv]", 2, 7))
    page = client.post(send(client, folder.iterdir()), NO_TESTS)
    assert [(each.file, each.row, each.column) for each in page.context["problems"]] == [("draws.csv", 4, "decay[tv]")]
    assert not Job.objects.exists()


def test_a_spreadsheet_asks_for_its_columns_and_keeps_them_after_a_mistake(client, tmp_path):
    preview = send(client, [files.table(tmp_path / "weeks.csv", files.rows())])
    assert client.post(preview, NO_TESTS).context["choices"]["outcome"].value() == "revenue"
    chosen = {"date": "date", "geo": "geo", "outcome": "revenue", "channels": ["tv", "search"]}
    page = client.post(preview, chosen | {"controls": ["tv"]})
    assert "chosen twice" in page.text
    assert page.context["choices"]["channels"].value() == ("tv", "search")
    assert not Job.objects.exists()
    client.post(preview, chosen | NO_TESTS | {"category:tv": "video", "category:search": ""})
    imported = storage.load_held(Job.objects.get().order.upload.imported)
    assert [(channel.name, channel.category) for channel in imported.model.channels] == [
        ("tv", "video"),
        ("search", ""),
    ]


def test_an_ambiguous_number_is_asked_about(client, tmp_path):
    (tmp_path / "totals.tsv").write_text("channel\tspend\tcontribution\ntv\t1.200\t2.400\n")
    preview = send(client, [tmp_path / "totals.tsv"])
    assert "One thing is unclear" in client.get(preview).text
    assert client.post(preview, {"decimal": "comma"}).context["preview"].channels["tv"].spend == 1200


def test_a_document_is_described_and_a_new_model_can_be_restricted(client, tmp_path, lead, analyst, run_jobs):
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.7")
    preview = send(client, [tmp_path / "report.pdf"])
    assert "Describe the model" in client.get(preview).text
    client.post(preview, NO_TESTS | {"outcome": "sales", "channel_names": "tv\nradio", "members": [lead.pk]})
    run_jobs()
    model = MarketingModel.objects.get()
    assert (model.production.tier, model.restricted, set(model.members.all())) == ("X", True, {lead, analyst})


def test_an_exported_version_refreshes_its_model_with_the_same_figures_and_tests(
    client, model, add_test, calibrate, run_jobs, tmp_path
):
    add_test(model, "t1", z=1)
    calibrated = calibrate(model)
    response = download(client, "bundle", calibrated.number)
    assert response["Content-Disposition"] == 'attachment; filename="brand-v2.zip"'
    (tmp_path / "brand.zip").write_bytes(response.getvalue())
    preview = send(client, [tmp_path / "brand.zip"], name="brand")
    page = client.get(preview)
    assert page.context["preview"].listed_tests == ("t1",)
    assert page.context["form"].fields["known_tests"].choices == [("t1", "t1")]
    client.post(preview, NO_TESTS)
    run_jobs()
    again = model.versions.get(number=3)
    assert (again.standing.status, again.summary.absorbed_tests) == ("provisional", ("t1",))
    assert again.summary.channels == calibrated.summary.channels


@pytest.mark.parametrize("way", ["page", "api", "command"])
def test_a_refresh_keeps_the_settings_that_its_file_leaves_open(client, tmp_path, run_jobs, way):
    folder = files.bundle(tmp_path / "bundle", {"outcome": "awareness", "currency": ""})
    settings = ["currency=CHF", "unit=points", "family=brand", "categories=tv:video|search:video"]
    call_command("import_model", folder, "--name", "shoes", "--set", *settings, stdout=io.StringIO())
    path = files.zipped(tmp_path / "new.zip", {each.name: each.read_bytes() for each in folder.iterdir()})
    if way == "page":
        client.post(send(client, [path]), NO_TESTS)
    elif way == "api":
        client.post(reverse("api:models"), {"name": "shoes", "file": SimpleUploadedFile("new.zip", path.read_bytes())})
    else:
        call_command("import_model", path, "--name", "shoes", stdout=io.StringIO())
    run_jobs()
    first, second = Version.objects.order_by("number")
    assert second.facts == first.facts
    assert (second.facts.currency, second.facts.categories["tv"]) == ("CHF", "video")
    assert "currency=CHF" in second.record.admission.remarks[-1]


def test_an_upload_is_its_senders_alone(client, client_for, lead, auditor, bundle):
    assert client_for(lead).get(send(client, bundle)).status_code == 404
    assert client_for(auditor).get(reverse("upload_model")).status_code == 403


def test_an_upload_past_the_limit_is_not_kept(client, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 3)
    page = client.post(reverse("upload_model"), {"name": "shoes", "file": SimpleUploadedFile("m.nc", b"1234")})
    assert "over the limit" in page.text
    assert not StagedUpload.objects.exists()


def test_every_kind_of_export_downloads(client, model):
    starts = {"bundle": b"PK", "draws": b"\x89HDF", "csv": b"channel,spend", "xlsx": b"PK"}
    for kind, start in starts.items():
        assert download(client, kind).getvalue().startswith(start)
    assert download(client, "pickle").status_code == 404


def test_the_command_writes_a_new_file_and_never_over_one(model, tmp_path):
    output = io.StringIO()
    call_command("export_version", "brand", tmp_path / "brand.csv", "--json", stdout=output)
    assert json.loads(output.getvalue())["kind"] == "csv"
    assert [channel.name for channel in files.read(tmp_path / "brand.csv").model.channels] == ["tv", "search", "social"]
    with pytest.raises(CommandError, match="cannot be written"):
        call_command("export_version", "brand", tmp_path / "brand.csv")
