import csv
import hashlib
import io
import json
import re
from datetime import UTC, date, datetime
from unittest.mock import patch

from django.urls import reverse

from calibration import chain, triggers
from calibration.core.policy import Alias
from calibration.display import cursor
from calibration.models import LogEntry
from calibration.services import log, policies
from reviews import services
from reviews.audit import entries, returns, timeline


def at(day, hour=12):
    return patch("django.utils.timezone.now", return_value=datetime(2040, 3, day, hour, tzinfo=UTC))


def test_a_day_shows_every_version_that_was_in_production_on_it(flagged, lead, auditor, client_for):
    with at(10, 9):
        services.confirm(flagged, lead, "Agreed")
    with at(10, 23):
        services.revert(flagged, lead, "Undone", expect="production")
    day = timeline.production_on_day(flagged.model, datetime(2040, 3, 10).date())
    assert (day.at_start.version, [change.version for change in day.changes], day.at_end.version) == (1, [2, 1], 1)

    client, address = client_for(auditor), reverse("history", args=["brand"])
    assert "rolled back on 10 Mar 2040, 23:00 UTC" in client.get(address, {"on": "2040-03-11"}).text
    assert "did not exist yet" in client.get(address, {"on": "2001-01-01"}).text
    assert "not a date" in client.get(address, {"on": "soon"}).text


def test_a_version_that_gave_way_to_its_own_rerun_is_not_plotted_as_published(
    flagged, lead, add_test, calibrate, run_jobs
):
    model = flagged.model
    add_test(model, "t2", "search")
    calibrate(model)
    services.confirm(flagged, lead, "Agreed")
    run_jobs()
    points = returns.load_points(model, None)
    published = next(t for t in returns.roas_plot(points, "tv", flagged.facts).traces if t["name"] == "Published")
    assert published["x"] == [1, 3, 4]
    assert published["y"] == [model.versions.get(number=n).summary.channels["tv"].roas.mean for n in (1, 3, 4)]


def test_a_comparison_gives_the_tests_decisions_and_rules_between_two_versions(
    model, lead, add_test, calibrate, client_for
):
    policies.add_alias(model, Alias("channel", "Television", "tv"), user=lead, reason="The agency's name")
    add_test(model, "t1", z=-2.3, precision=0.6)
    services.confirm(calibrate(model), lead, "Sound design")
    client, address = client_for(lead), reverse("compare", args=["brand"])
    page = client.get(address)
    compared = page.context["comparison"]
    assert ([test.test_id for test in compared.tests_gained], compared.tests_lost) == (["t1"], [])
    moved = compared.channels[0]
    assert moved.channel == "tv" and moved.roas_change < 0
    assert all(text in page.text for text in ("Sound design", "Television", "budget/?before=1&amp;after=2"))
    assert client.get(address, {"a": 2, "b": 1}).context["comparison"].tests_lost == compared.tests_gained
    assert "There is no version 9" in client.get(address, {"b": 9}).text


def test_the_log_is_filtered_and_a_bad_filter_shows_nothing(flagged, lead, auditor, client_for):
    client = client_for(auditor)
    with at(10, 23):
        services.comment(flagged, lead, "=Late note")

    def actions(**query):
        return [entry["action"] for entry in client.get(reverse("log"), query).context.get("entries", [])]

    assert actions(model="brand", version=2) == ["Commented", "Version created"]
    assert actions(since="2040-03-10", until="2040-03-10") == actions(actor="lead") == ["Commented"]
    assert actions(text="late NOTE", action="commented") == ["Commented"]
    assert actions(since="2040-03-11") == actions(since="March") == actions(model="nameless") == []
    assert entries.known_actions() == sorted(set(LogEntry.objects.values_list("action", flat=True)))


def test_a_search_for_text_covers_the_whole_log_stretch_by_stretch(auditor, client_for, monkeypatch):
    monkeypatch.setattr(entries, "SEARCHED_AT_ONCE", 3)
    written = [log.append("noted", "Étude (été)" if number % 4 < 2 else "Other") for number in range(10)]
    client, address, found, requests = client_for(auditor), reverse("log") + "?text=éTUDE (É", [], 0
    while address:
        page = client.get(address)
        found += [entry["sequence"] for entry in page.context["entries"]]
        following = re.search(r'hx-get="([^"]+)"', page.text)
        address, requests = following and following[1].replace("&amp;", "&"), requests + 1
    assert (found, requests) == ([entry.sequence for entry in reversed(written) if entry.text != "Other"], 4)


def test_an_exported_log_can_be_checked_on_its_own(auditor, client_for, monkeypatch):
    monkeypatch.setattr(entries, "BATCH", 2)
    for number in range(5):
        log.append("noted", f"=é\n{number}")
    client, previous = client_for(auditor), chain.GENESIS
    for line in client.get(reverse("log"), {"export": "jsonl"}).getvalue().splitlines():
        entry = json.loads(line)
        previous = hashlib.sha256((previous + entry["body"]).encode()).hexdigest()
        assert previous == entry["hash"]
    assert previous == log.head().hash

    table = client.get(reverse("log"), {"export": "csv"}).content.decode("utf-8-sig")
    assert [row["text"] for row in csv.DictReader(io.StringIO(table))] == [f"'=é\n{number}" for number in range(5)]


def test_a_kept_head_hash_shows_a_cut_off_tail(auditor, client_for, run_jobs):
    log.append("noted", "first")
    kept = log.append("noted", "second").hash
    client, address = client_for(auditor), reverse("verify")
    assert kept in client.get(address).text
    assert "64 hexadecimal" in client.post(address, {"head": kept[:10]}).text

    def check(head):
        assert "Waiting for a worker" in client.post(address, {"head": head}, follow=True).text
        run_jobs()
        return client.get(address).text

    assert "The history is intact" in check(kept)
    with triggers.lifted():
        LogEntry.objects.filter(hash=kept).delete()
    assert "cannot show whether the newest entries were cut off" in check("")
    assert "cut off after entry 1" in check(kept)


def test_a_filter_finds_the_same_entries_whether_few_or_many_match(flagged, auditor, monkeypatch):
    wanted = entries.Filter(model="brand", action="version_created", actor="analyst", since=date(2020, 1, 1))
    by_index = list(entries.matching(auditor, wanted))
    monkeypatch.setattr(cursor, "FEW", 0)
    assert list(entries.matching(auditor, wanted)) == by_index == list(flagged.log.all())
