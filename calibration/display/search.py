"""What a search box means by a match."""

import re

from django.db.models import Q


def containing(column: str, text: str) -> Q:
    """In any case. SQLite, and PostgreSQL in the C locale, fold ASCII alone, so other text is spelled both ways."""
    if text.isascii():
        return Q((f"{column}__icontains", text))
    # No two alternatives match the same text, or a failing search would take exponential time.
    cases = (sorted({letter, letter.lower(), letter.upper()}) for letter in text)
    return Q((f"{column}__regex", "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases)))
