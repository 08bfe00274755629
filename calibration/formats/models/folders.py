"""The files of a folder or a zip, read into memory one at a time. A zip is never unpacked onto the disk."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from calibration.core.errors import InputError
from calibration.formats.models import limits

# Unlike the others, these two are unpacked a piece at a time, so a member cannot exceed its stated size in memory.
SAFE_COMPRESSION = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    read: Callable[[], bytes]


Folder = dict[str, Member]  # by file name in lower case


def _is_content(path: PurePosixPath | Path) -> bool:
    return not any(part.startswith(("._", "~$", "__MACOSX", ".DS_Store")) for part in path.parts)


def _gather(members: list[Member]) -> Folder:
    limits.check_bytes(sum(member.size for member in members), limits.UNPACKED_BYTES, "the content")
    folder: Folder = {}
    for member in members:
        if folder.setdefault(member.name.casefold(), member) is not member:
            raise InputError(f"there are two files called {member.name}. Upload one model at a time.")
    return folder


def folder_members(folder: Path) -> Folder:
    files = sorted(path for path in folder.iterdir() if path.is_file() and _is_content(Path(path.name)))
    limits.at_most(len(files), limits.ZIP_MEMBERS, "files")
    return _gather([Member(path.name, path.stat().st_size, path.read_bytes) for path in files])


def zip_members(archive: zipfile.ZipFile) -> Folder:
    """Folders inside the zip are ignored, since people zip a bundle's folder as often as its files."""
    limits.at_most(len(archive.infolist()), limits.ZIP_MEMBERS, "files")
    members = []
    for entry in archive.infolist():
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if entry.is_dir() or not _is_content(path):
            continue
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"the zip holds '{entry.filename}', which points outside its own folder.")
        if entry.flag_bits & 1 or entry.compress_type not in SAFE_COMPRESSION:
            raise InputError("the zip has a password or an unusual compression. Make an ordinary zip of the files.")
        members.append(Member(path.name, entry.file_size, partial(_unpack, archive, entry)))
    return _gather(members)


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)
