"""What a model's registry may hold, and each of its entries in words. No Django."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from calibration.core.errors import InputError, unknown
from calibration.core.policy import Alias, Conversion, Registry, SplitRule
from calibration.core.record import ModelFacts

MAX_ENTRIES = 5000
MAX_NAME_LENGTH = 200
WHOLE = 1.005  # shares that were rounded may add up to a little over one

Entry = Alias | Conversion | SplitRule


def own_names(facts: ModelFacts, registry: Registry) -> dict[str, tuple[str, ...]]:
    """What an alias may point at, by kind. A national model's geos are those in its table of shares."""
    return {
        "outcome": (facts.outcome.name,),
        "channel": facts.channels,
        "geo": facts.geos or tuple(registry.geo_shares),
    }


def describe(entry: Entry) -> str:
    if isinstance(entry, Alias):
        return f"{entry.kind} '{entry.name}' means '{entry.target}'"
    if isinstance(entry, Conversion):
        certainty = "exactly" if entry.exact else "by assumption"
        return f"one '{entry.name}' is {certainty} {entry.factor:.12g} of the model's {entry.kind}"
    return f"placement '{entry.placement}' is {100 * entry.share:.12g}% of '{entry.channel}'"


def changes_between(old: Registry, new: Registry) -> list[str]:
    before, after = descriptions(old), descriptions(new)
    removed = [f"removed “{line}”" for line in before if line not in after]
    return removed + [f"added “{line}”" for line in after if line not in before]


def check_registry(registry: Registry, old: Registry, facts: ModelFacts) -> None:
    """Only new entries must name what the model has: a refresh may have dropped what an old one names."""
    if len(_entries(registry)) + len(registry.geo_shares) > MAX_ENTRIES:
        raise InputError(f"A registry may hold {MAX_ENTRIES:,} entries at most.")
    known, names = set(_entries(old)), own_names(facts, registry)
    problems = [*_names(registry), *_totals(registry)]
    for entry in _entries(registry):
        if entry not in known:
            problems += _against_model(entry, names, facts)
    if problems:
        raise InputError(*problems)


def _entries(registry: Registry) -> tuple[Entry, ...]:
    return (*registry.aliases, *registry.conversions, *registry.split_rules)


def descriptions(registry: Registry) -> dict[str, None]:
    shares = (f"geo '{geo}' is {100 * share:.12g}% of the market" for geo, share in registry.geo_shares.items())
    return dict.fromkeys([*map(describe, _entries(registry)), *shares])


def _names(registry: Registry) -> Iterator[str]:
    """An alias and a conversion of one outcome count as the same name: they would contradict each other."""
    meanings: tuple[Alias | Conversion, ...] = (*registry.aliases, *registry.conversions)
    named = [(f"{entry.kind} name", entry.name) for entry in meanings]
    named += [(f"placement of '{rule.channel}'", rule.placement) for rule in registry.split_rules]
    named += [("geo", geo) for geo in registry.geo_shares]
    for kind, name in named:
        if name.splitlines() != [name] or name != name.strip() or len(name) > MAX_NAME_LENGTH:
            yield f"A {kind} takes 1 to {MAX_NAME_LENGTH} characters on one line, with no space at either end."
    for (kind, name), count in Counter((kind, name.casefold()) for kind, name in named).items():
        if count > 1:
            yield f"The {kind} '{name}' would be registered twice. Remove the other entry first."


def _totals(registry: Registry) -> Iterator[str]:
    totals: dict[str, float] = defaultdict(float, {"The geos": sum(registry.geo_shares.values())})
    for rule in registry.split_rules:
        totals[f"The placements of '{rule.channel}'"] += rule.share
    for what, total in totals.items():
        if total > WHOLE:
            yield f"{what} add up to {total:.1%}, which is more than the whole."


def _against_model(entry: Entry, names: dict[str, tuple[str, ...]], facts: ModelFacts) -> Iterator[str]:
    if isinstance(entry, SplitRule):
        if entry.channel not in facts.channels:
            yield unknown("channel", entry.channel, facts.channels)
        return
    taken = (facts.currency,) if entry.kind == "currency" else names[entry.kind]
    if entry.name.casefold() in {name.casefold() for name in taken}:
        yield f"'{entry.name}' is the model's own {entry.kind}, and cannot be given another meaning."
    if isinstance(entry, Alias) and entry.target not in taken:
        yield unknown(entry.kind, entry.target, taken)
