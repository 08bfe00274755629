"""A model upload between its arrival and its import: keeping it, and reading it as far as the choices allow."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.core.files import File
from msgspec.structs import replace

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.core.state import Imported
from calibration.formats.models import limits
from calibration.formats.models.choices import ColumnsNeeded, DescriptionNeeded, ModelChoices
from calibration.formats.models.reading import read_model
from calibration.models import MarketingModel, StagedUpload, User
from calibration.services import uploads

LABEL_LENGTH = 200


@dataclass(frozen=True)
class Reading:
    imported: Imported | None = None
    question: ColumnsNeeded | DescriptionNeeded | None = None  # kept once answered, so that the answer can be changed
    error: InputError | None = None


def stage_files(files: Sequence[File], user: User) -> StagedUpload:
    """Several files, such as those of a bundle, are kept as one zip."""
    limits.check_bytes(sum(file.size for file in files), limits.UPLOAD_BYTES, "The upload")
    if len(files) == 1:
        return uploads.stage(files[0], user)
    with tempfile.TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w") as archive:
            for number, file in enumerate(files):
                with archive.open(f"{number}/{file.name}", "w", force_zip64=True) as member:
                    shutil.copyfileobj(file, member)
        return uploads.stage(File(packed, ", ".join(str(file.name) for file in files)[:LABEL_LENGTH]), user)


def read_upload(path: Path, label: str, choices: ModelChoices, name: str, user: User | None) -> Imported:
    """The file as it would be imported under `name`. A refresh keeps the settings that its file leaves open."""
    model = MarketingModel.objects.filter(name=name).first()
    earlier = selectors.production_of(model).facts if model and access.can_see(user, model) else None
    return read_model(path, label=label, choices=choices, earlier=earlier)


def read_staged(upload: StagedUpload, choices: ModelChoices, name: str) -> Reading:
    try:
        with uploads.local_copy(upload) as path:
            return _read(lambda chosen: read_upload(path, upload.label, chosen, name, upload.user), choices)
    except InputError as error:
        return Reading(error=error)


def _read(read: Callable[[ModelChoices], Imported], choices: ModelChoices) -> Reading:
    try:
        return Reading(read(replace(choices, channels=())))
    except (ColumnsNeeded, DescriptionNeeded) as asked:
        question = asked
    if not (choices.outcome and choices.channels):
        return Reading(question=question)
    try:
        return Reading(read(choices), question)
    except InputError as error:
        return Reading(question=question, error=error)
