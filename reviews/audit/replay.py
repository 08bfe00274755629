"""Run the work behind a version again, store nothing, and say whether the result agrees with its record."""

from calibration import storage
from calibration.core.base import Frozen
from calibration.core.errors import InputError
from calibration.core.options import Progress, Run
from calibration.models import Version
from calibration.services import computing
from reviews.audit.agreement import Agreement, Difference, compare_cycles, compare_imports, judge


class Replay(Frozen, frozen=True):
    model: str
    version: int
    agrees: bool
    agreement: Agreement
    libraries_changed: dict[str, tuple[str | None, str | None]]  # the release then, and now


def replay(version: Version, progress: Progress = Run.progress) -> Replay:
    try:
        pairs = _pairs(version, computing.compute_again(version, progress))
    except InputError as error:
        pairs = [Difference("outcome", "a version", f"refused: {error}")]
    agreement = judge(pairs)
    then, now = version.record.inputs.libraries, computing.library_versions()
    changed = {name: (then.get(name), now.get(name)) for name in then | now if then.get(name) != now.get(name)}
    return Replay(version.model.name, version.number, agreement.verdict != "differs", agreement, changed)


def _pairs(version: Version, result: computing.Result) -> list[Difference]:
    record = version.record
    pairs = []
    fitted = False
    # A revised refresh starts from the upload as it was admitted, and only carries that record along.
    if record.admission and result.admission and result.admission is not record.admission:
        fitted = record.admission.tier == "A" and not _came_with_draws(version)
        pairs += compare_imports(record.admission, result.admission, fitted)
    if record.cycle and result.cycle:
        pairs += compare_cycles(record.cycle, result.cycle, fitted)
    return pairs


def _came_with_draws(version: Version) -> bool:
    upload = version.record.inputs.upload
    return upload is not None and "draws" in storage.load(upload.imported, storage.Manifest).draws
