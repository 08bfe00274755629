"""Budget impact and the ranking of tests, through the page, the API and the command."""

import pytest
from django.core.management import CommandError
from django.urls import reverse

from calibration import storage

WIDE = {f"{side}_{index}": value for index in range(3) for side, value in (("low", -80), ("high", 100))}


def test_every_interface_gives_the_queues_money_at_stake(model, flagged, lead, client_for, ump):
    client = client_for(lead)

    page = client.get(reverse("budget", args=[model.name]), {"after": 2}).context["impact"]
    api = client.get(reverse("api:budget", args=[model.name]), {"after": 2}).json()

    assert page.at_stake == api["cost"]["mean"] == flagged.standing.money_at_stake > 0
    assert ump("budget", model.name, "--before", "1", "--after", "2") == api


def test_every_interface_takes_bounds_by_channel(model, flagged, lead, client_for, ump):
    client = client_for(lead)
    limits = {name: {"low": -0.8, "high": 1} for name in flagged.facts.channels} | {"tv": {"low": 0, "high": 0}}

    page = client.get(reverse("budget", args=[model.name]), {"after": 2, **WIDE, "low_0": 0, "high_0": 0})
    api = client.post(reverse("api:budget", args=[model.name]), {"after": 2, "limits": limits}, "application/json")
    command = ump(
        "budget",
        model.name,
        "--after",
        "2",
        "--limit",
        "tv=0:0",
        "--limit",
        "search=-80:100%",
        "--limit",
        "social=-80:100",
    )

    tv = page.context["impact"].channels[0]
    assert tv.after == tv.current
    assert [plan.after for plan in page.context["impact"].channels] == [plan["after"] for plan in command["channels"]]
    assert api.json() == command


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"after": 9}, b"has no version 9"),
        ({"before": "x"}, b"whole number"),
        ({**WIDE, "low_0": "nan"}, b"Enter a number"),
        ({**WIDE, "low_0": 90, "low_1": 90}, b"more than the budget"),
    ],
)
def test_the_page_names_bad_input_and_shows_no_split(model, lead, client_for, query, message):
    response = client_for(lead).get(reverse("budget", args=[model.name]), query)
    assert message in response.content
    assert "impact" not in response.context


@pytest.mark.parametrize("option", ["--limit=tv", "--limit=tv=1:2:3", "--bound=150", "--before=0"])
def test_the_command_refuses_bad_options(model, ump, option):
    with pytest.raises(CommandError) as refusal:
        ump("budget", model.name, option)
    assert refusal.value.returncode == 2


def test_the_ranking_is_the_same_everywhere_and_no_page_reads_draws(model, auditor, client_for, ump, monkeypatch):
    monkeypatch.delattr(storage, "load_state")
    client = client_for(auditor)

    page = client.get(reverse("plan", args=[model.name])).context["ranking"]
    api = client.get(reverse("api:next_tests", args=[model.name])).json()

    values = [entry.value for entry in page.channels]
    assert values == sorted(values, reverse=True) == [entry["value"] for entry in api["channels"]]
    assert ump("next_test", model.name) == api
    assert client.get(reverse("budget", args=[model.name])).status_code == 200
