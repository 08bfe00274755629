import pytest
from django.core.exceptions import PermissionDenied

from calibration.core.errors import InputError
from calibration.core.policy import Alias, Conversion, Registry, SplitRule
from calibration.models import MarketingModel
from calibration.services import log, policies


def test_a_change_is_logged_and_governs_the_next_cycle(model, lead, add_test, calibrate):
    policies.change_policy(model, {"z_limit": 3.0}, user=lead, reason=" Agreed with finance ")
    entry = log.head()
    assert entry.details == {"changes": {"z_limit": {"from": 2.0, "to": 3.0}}, "reason": "Agreed with finance"}
    add_test(model, "t1", z=-2.3, precision=0.6)
    assert not calibrate(model).record.cycle.tests[0].flagged


def test_two_leads_who_started_from_the_same_state_both_keep_their_change(model, lead, other_lead):
    stale = MarketingModel.objects.get(pk=model.pk)
    policies.change_policy(model, {"z_limit": 3.0}, user=lead, reason="One")
    policies.add_alias(model, Alias("channel", "TV spots", "tv"), user=lead, reason="One")
    policy = policies.change_policy(stale, {"min_ess": 500}, user=other_lead, reason="Two")
    registry = policies.add_alias(stale, Alias("channel", "SEA", "search"), user=other_lead, reason="Two")
    assert (policy.z_limit, policy.min_ess, len(registry.aliases)) == (3.0, 500, 2)


def test_an_analyst_may_change_aliases_and_nothing_that_scales_a_test(model, analyst):
    assert policies.add_alias(model, Alias("outcome", "sales", "revenue"), user=analyst, reason="The same").aliases
    with pytest.raises(PermissionDenied):
        policies.change_registry(model, lambda _: Registry(geo_shares={"North": 0.2}), user=analyst, reason="Census")


@pytest.mark.parametrize(
    ("registry", "said"),
    [
        (Registry(aliases=(Alias("channel", "Search", "tv"),)), "model's own channel"),
        (Registry(aliases=(Alias("channel", "SEA", "serch"),)), "Did you mean 'search'"),
        (Registry(aliases=(Alias("channel", "Paid", "tv"), Alias("channel", "paid", "search"))), "twice"),
        (Registry((Alias("outcome", "orders", "revenue"),), (Conversion("outcome", "Orders", 50),)), "twice"),
        (Registry(conversions=(Conversion("currency", "usd", 2),)), "model's own currency"),
        (Registry(conversions=(Conversion("currency", "EUR", float("nan")),)), "factor"),
        (Registry(split_rules=(SplitRule("social", "Reels", 0.7), SplitRule("social", "Feed", 0.5))), "120.0%"),
        (Registry(geo_shares={"North": 0.6, "South": 0.6}), "120.0%"),
        (Registry(geo_shares={" ": 0.1}), "1 to 200 characters"),
    ],
)
def test_a_registry_that_would_misread_a_test_is_refused(registry, said, model, lead):
    head = log.head()
    with pytest.raises(InputError, match=said):
        policies.change_registry(model, lambda _: registry, user=lead, reason="Try")
    model.refresh_from_db()
    assert (model.registry, log.head()) == (Registry(), head)
