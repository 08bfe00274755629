"""What a search box means by a match."""

import re

from django.db.models import Q


def containing(column: str, text: str) -> Q:
    """In any case. SQLite's LIKE folds ASCII letters alone, so it would not find "Été" from "été"."""
    return Q((f"{column}__icontains", text) if text.isascii() else (f"{column}__iregex", re.escape(text)))
