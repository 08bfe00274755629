"""The part of an exported bundle that holds a version exactly: its scales, priors, weights and absorbed tests."""

import hashlib
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from calibration import codec
from calibration.core.base import Frozen
from calibration.core.errors import InputError, Problem
from calibration.core.state import Imported
from calibration.formats.models.bundle.manifest import EXACT
from calibration.formats.models.folders import Folder
from calibration.formats.models.validation import validate


class Exact(Frozen, frozen=True):
    imported: Imported
    digests: dict[str, str]  # of the plain files beside it, so that an edit to one is never passed over


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_exact(imported: Imported, plain_files: Mapping[str, bytes]) -> bytes:
    return codec.encode(Exact(imported, {name: _digest(content) for name, content in plain_files.items()}))


def read_exact(folder: Folder) -> Imported:
    try:
        exact: Exact = codec.decode(folder[EXACT].read(), Exact)
    except (msgspec.DecodeError, ValueError, TypeError, EOFError, MemoryError):
        raise InputError(Problem("it is damaged. Export the version again.", EXACT)) from None
    for name, digest in exact.digests.items():
        if name in folder and _digest(folder[name].read()) != digest:
            message = (
                f"it was changed after the export. Undo that, or remove {EXACT} to import the plain files alone, "
                "without the version's priors and its list of absorbed tests."
            )
            raise InputError(Problem(message, name))
    imported = exact.imported
    if imported.fitted is not None:
        validate(imported.model, imported.fitted)
    weights, draws = imported.log_weights, imported.draws
    if weights is not None and (draws is None or weights.shape != (draws.count,) or not weights.max() < float("inf")):
        raise InputError(Problem("its weights do not fit its draws.", EXACT))
    return replace(imported, remarks=(*imported.remarks, "The bundle holds an exported version, read exactly."))
