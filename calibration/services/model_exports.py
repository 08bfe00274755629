"""A version as a file to take elsewhere."""

import tempfile
from typing import IO, NamedTuple

from django.utils.text import slugify

from calibration import selectors, storage
from calibration.core.errors import InputError, unknown
from calibration.formats.models.channel_table import write_channels
from calibration.formats.sheets.writing import CONTENT_TYPES
from calibration.models import Version


class Kind(NamedTuple):
    suffix: str
    content_type: str


class Export(NamedTuple):
    file_name: str
    content_type: str
    stream: IO[bytes]  # at its start; the caller closes it, which deletes it


KINDS = {
    "bundle": Kind(".zip", "application/zip"),
    "draws": Kind(".nc", "application/x-netcdf"),
    "csv": Kind(".csv", CONTENT_TYPES["csv"]),
    "xlsx": Kind(".xlsx", CONTENT_TYPES["xlsx"]),
}


def export_version(version: Version, kind: str) -> Export:
    """`kind` is one of KINDS: the bundle, the draws as NetCDF, or the channel figures as CSV or XLSX."""
    if kind not in KINDS:
        raise InputError(unknown("kind of export", kind, KINDS))
    if kind == "draws" and not version.facts.draws:
        raise InputError(f"A Tier {version.tier} model has no draws. Export its bundle or its channel table.")
    stream = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        _write(version, kind, stream)
    except BaseException:
        stream.close()
        raise
    stream.seek(0)
    name = f"{slugify(version.model.name, allow_unicode=True) or 'model'}-v{version.number}{KINDS[kind].suffix}"
    return Export(name, KINDS[kind].content_type, stream)


def _write(version: Version, kind: str, stream: IO[bytes]) -> None:
    if kind == "bundle":
        from calibration.formats.models.bundle.writer import write_bundle

        description = f"Version {version.number} of {version.model.name}, Tier {version.tier}."
        write_bundle(
            storage.load_state(version.state_hash), selectors.admission_of(version).source, description, stream
        )
    elif kind == "draws":
        from calibration.formats.models.draws_writer import write_draws

        write_draws(storage.load_state(version.state_hash), _about(version), stream)
    else:
        stream.write(write_channels(kind, version.summary.channels, _about(version)))


def _about(version: Version) -> dict[str, str]:
    facts = version.facts
    about = {
        "model": version.model.name,
        "version": str(version.number),
        "status": version.standing.status,
        "tier": version.tier,
        "outcome": facts.outcome.name,
        "unit": facts.outcome.unit,
        "currency": facts.currency,
        "training_dates": " to ".join(map(str, facts.training_dates or ())),
        "absorbed_tests": ", ".join(version.summary.absorbed_tests),
    }
    return {item: value for item, value in about.items() if value}
