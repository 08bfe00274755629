"""Option types that the planning commands share."""

import math


def percentage(text: str) -> float:
    """A share, from 30 or 30%."""
    share = float(text.strip().removesuffix("%")) / 100
    if not math.isfinite(share):
        raise ValueError(text)
    return share
