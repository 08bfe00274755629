"""The local storage backend."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

from django.core.files.storage import FileSystemStorage


class DurableFileStorage(FileSystemStorage):
    """A file appears whole or not at all, and is on disk before the database can refer to it."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name  # a name is a hash or a UUID, so whoever writes it again writes the same bytes

    def _save(self, name: str, content: IO[bytes]) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, partial = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
        try:
            with os.fdopen(handle, "wb") as file:
                content.seek(0)
                shutil.copyfileobj(content, file, 2**20)
                file.flush()
                os.fchmod(handle, self.file_permissions_mode or 0o644)
                os.fsync(handle)
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return name
