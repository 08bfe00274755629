"""A backup is a zip of an embedded store, `ump.sqlite3` and `files/`, whatever database and storage it came from."""

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DEFAULT_DB_ALIAS, DatabaseError, transaction

from calibration.core.errors import InputError
from ump_site.backup import tables

DATABASE = "ump.sqlite3"
FOLDERS = ("blobs", "uploads")
# No dots, which also leaves out the temporary files of writes that are under way.
STORED_NAME = re.compile(rf"({'|'.join(FOLDERS)})(/[\w-]+)+", re.ASCII)


def write_backup(path: Path) -> int:
    """Returns how many files it holds. The backup appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise InputError(f"{path} already exists, and a backup never overwrites. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ump-backup-") as folder:
            snapshot, draft = Path(folder) / DATABASE, Path(folder) / "backup.zip"
            # Rows first: a file is stored before any row names it and never changes, so none can be missed.
            tables.write_snapshot(snapshot)
            draft.touch(0o600)
            with draft.open("wb") as output:
                with ZipFile(output, "w") as archive:
                    archive.write(snapshot, DATABASE, ZIP_DEFLATED, compresslevel=1)
                    for name in _stored_names():
                        _add_file(archive, name)
                    count = len(archive.namelist()) - 1
                output.flush()
                os.fsync(output.fileno())
            draft.rename(path)
    except OSError as error:
        raise InputError(f"Cannot write the backup {path}: {error.strerror or error}.") from error
    return count


def restore_backup(path: Path) -> None:
    """Fill the configured store, which must be empty. Its rows arrive in one transaction, after their files."""
    _require_empty_store()
    try:
        with ZipFile(path) as archive, tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder:
            members = _file_members(archive)
            with tables.sqlite_file(Path(archive.extract(DATABASE, folder))) as source:
                for member, name in members.items():
                    with archive.open(member) as content:
                        default_storage.save(name, File(content))
                with transaction.atomic():
                    _require_empty_store()
                    tables.copy_rows(source, DEFAULT_DB_ALIAS)
    except (BadZipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole UMP backup: {error}. Nothing was restored.") from error
    except (OSError, DatabaseError) as error:
        raise InputError(f"Cannot restore {path}: {error}. Nothing was restored.") from error


def _require_empty_store() -> None:
    if any(table._base_manager.exists() for table in tables.tables()):
        raise InputError(
            "This store is not empty, and a restore never overwrites. Name a new UMP_DATA_DIR or database."
        )


def _file_members(archive: ZipFile) -> dict[str, str]:
    """Each member's name in the storage."""
    if DATABASE not in archive.namelist():
        raise BadZipFile(f"it has no {DATABASE}")
    members = {member: member.removeprefix("files/") for member in archive.namelist() if member != DATABASE}
    for member, name in members.items():
        if not STORED_NAME.fullmatch(name):
            raise BadZipFile(f"it holds the foreign file {member!r}")
    return members


def _stored_names(folders: tuple[str, ...] = FOLDERS) -> Iterator[str]:
    for folder in folders:
        with suppress(FileNotFoundError):
            subfolders, files = default_storage.listdir(folder)
            yield from filter(STORED_NAME.fullmatch, (f"{folder}/{name}" for name in sorted(files)))
            yield from _stored_names(tuple(f"{folder}/{name}" for name in sorted(subfolders)))


def _add_file(archive: ZipFile, name: str) -> None:
    # An upload may be approved or swept away at any moment. Verification reports any other file that is missing.
    with (
        suppress(FileNotFoundError),
        default_storage.open(name) as content,
        archive.open(f"files/{name}", "w", force_zip64=True) as member,
    ):
        shutil.copyfileobj(content, member, 2**20)
