"""What the tables share. Core values are kept as JSON text, which every database returns byte for byte."""

from typing import ClassVar

import msgspec
from django.db import models


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Sealable(models.Model):
    """A row whose `SEALED` columns a log entry can vouch for. Changing that list breaks every stored seal."""

    SEALED: ClassVar[tuple[str, ...]] = ()

    class Meta:
        abstract = True


class AppendOnly(Sealable):
    """The database refuses to change or delete these rows; see `calibration.triggers`."""

    class Meta:
        abstract = True
