"""A row's channels and geos, in the model's spelling. Registered aliases stay as written, for the record to show."""

import re
from collections.abc import Iterable
from typing import Literal

from calibration.core.errors import unknown
from calibration.core.policy import Alias, Registry
from calibration.core.record import ModelFacts
from calibration.formats.sheets.cells import key_of
from calibration.formats.tests.rows import Row

MOST_SUGGESTIONS = 50  # finding a near match is slow, and by then the file is plainly the wrong one


def _spelling(name: str) -> str:
    """Case and the gaps between words may differ. Other marks count, or geos 1,2 would be geo 12."""
    return re.sub(r"[\s_-]+", " ", name.casefold())


class Vocabulary:
    """The names of one kind that a model knows."""

    def __init__(self, kind: Literal["channel", "geo"], names: Iterable[str], registry: Registry) -> None:
        self.kind = kind
        self.names = tuple(names)
        self._exact = {*self.names, *(alias.name for alias in registry.aliases if alias.kind == kind)}
        self._by_key: dict[str, list[str]] = {}
        for name in self._exact:
            self._by_key.setdefault(_spelling(name), []).append(name)
        self.strangers: dict[str, str] = {}  # each unknown name, with what to tell the user

    def find(self, name: str) -> str | None:
        matches = [name] if name in self._exact else self._by_key.get(_spelling(name), [])
        return matches[0] if len(matches) == 1 else None

    def split(self, text: str, separator: str, others: str) -> list[str]:
        """The names in `text`. Other separators count only where they yield names that the model knows."""
        if text in self._exact:
            return [text]
        names: list[str] = []
        for part in filter(None, (part.strip() for part in text.split(separator))):
            for mark in (separator, *others):
                pieces = [self.find(piece.strip()) for piece in part.split(mark) if piece.strip()]
                if pieces and all(pieces):
                    names += filter(None, pieces)
                    break
            else:
                names.append(part)
        return list(dict.fromkeys(names))

    def insist(self, row: Row, field: str, names: Iterable[str]) -> None:
        for name in names:
            if self.names and name not in self._exact:
                if name not in self.strangers:
                    known = self.names if len(self.strangers) < MOST_SUGGESTIONS else ()
                    self.strangers[name] = unknown(self.kind, name, known)
                row.refuse(field, self.strangers[name])


class Names:
    def __init__(self, facts: ModelFacts, registry: Registry) -> None:
        self.facts, self.registry = facts, registry
        self.channel_names = Vocabulary("channel", facts.channels, registry)
        self.geo_names = Vocabulary("geo", facts.geos or registry.geo_shares, registry)

    def channels(self, row: Row) -> tuple[str, ...]:
        if not row.need("channel"):
            return ()
        names = self.channel_names.split(row.name("channel"), "+", ",;| ")
        categories = set(self.facts.categories.values())
        if not names:
            row.refuse("channel", "no channel is named.")
        elif not row.has("category"):
            self.channel_names.insist(row, "channel", names)
        elif categories and row.name("category") not in categories and not all(map(self.channel_names.find, names)):
            row.refuse("category", unknown("category", row.name("category"), sorted(categories)))
        return tuple(names)

    def geos(self, row: Row, field: str) -> tuple[str, ...]:
        text = " ".join(row.text(field).split())
        if key_of(text) in ("all", "national") and not self.geo_names.find(text):
            return ()
        if not text.isprintable():
            row.refuse(field, "a name has no control characters.")
        names = self.geo_names.split(text, "|", ";,")
        if self.facts.geos:
            self.geo_names.insist(row, field, names)
        return tuple(names)

    def outcome(self, row: Row) -> str:
        name = row.name("outcome")
        return self.facts.outcome.name if name and key_of(name) == key_of(self.facts.outcome.name) else name


def offered_aliases(outcomes: Iterable[str], facts: ModelFacts, registry: Registry) -> tuple[Alias, ...]:
    """An alias for each outcome that the model cannot yet match with its own."""
    own = facts.outcome.name
    known = {"", own.casefold(), *(rule.name.casefold() for rule in registry.conversions if rule.kind == "outcome")}
    strange = {name.casefold(): name for name in outcomes if registry.resolve("outcome", name).casefold() not in known}
    return tuple(Alias("outcome", name, own) for name in strange.values())
