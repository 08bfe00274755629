"""Files kept between their upload and the approval of their preview."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.files import File
from django.core.files.storage import default_storage
from django.shortcuts import get_object_or_404
from django.utils import timezone

from calibration import access
from calibration.core.errors import InputError
from calibration.models import MarketingModel, StagedUpload, User

KEPT_FOR = timedelta(days=1)


def stage(file: File, user: User, model: MarketingModel | None = None) -> StagedUpload:
    access.require_role(user, *access.UPLOADERS)
    # The row comes first, so that the sweeper knows of every file.
    upload = StagedUpload.objects.create(user=user, model=model, label=file.name or "", size=file.size)
    default_storage.save(upload.storage_name, file)
    return upload


def get_staged(user: Any, pk: UUID | str) -> StagedUpload:
    return get_object_or_404(user.staged_uploads.exclude(model__in=access.hidden_models(user)), pk=pk)


@contextmanager
def local_copy(upload: StagedUpload) -> Iterator[Path]:
    """The file as a path to read, wherever the storage keeps it."""
    if not default_storage.exists(upload.storage_name):
        raise InputError("This upload is no longer here. Upload the file again.")
    try:
        path = Path(default_storage.path(upload.storage_name))
    except NotImplementedError:
        path = None
    if path:
        yield path
        return
    with tempfile.NamedTemporaryFile() as copy, default_storage.open(upload.storage_name) as stored:
        shutil.copyfileobj(stored, copy)
        copy.flush()
        yield Path(copy.name)


def discard(upload: StagedUpload) -> None:
    default_storage.delete(upload.storage_name)
    upload.delete()


def discard_old() -> None:
    for upload in StagedUpload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR):
        discard(upload)
