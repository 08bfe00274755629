"""Any model file, told apart by its content and never by its name."""

import zipfile
import zlib
from pathlib import Path

from msgspec.structs import replace

from calibration.core.errors import InputError, Problem
from calibration.core.mmm.model import Outcome, ReportedChannel
from calibration.core.record import ModelFacts
from calibration.core.state import Imported
from calibration.formats.models import details, limits, reported, robyn, spreadsheet
from calibration.formats.models.bundle.manifest import MANIFEST
from calibration.formats.models.bundle.reader import read_bundle
from calibration.formats.models.choices import DescriptionNeeded, ModelChoices
from calibration.formats.models.folders import Folder, Member, folder_members, zip_members
from calibration.formats.models.validation import validate
from calibration.formats.sheets.reading import ZIP_MAGIC, read_sheet

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
PICKLE_MAGIC = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
PACKED_MAGIC = (b"x\x9c", b"RDX", b"X\n\0\0\0", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!")
OFFICE_DOCUMENTS = {"word/document.xml", "ppt/presentation.xml"}
HEAD_BYTES = 4096
# What libraries and readers raise when a file is not as its format promises.
DAMAGE = (OSError, EOFError, LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RuntimeError)

WHAT_IS_READ = (
    "Upload a PyMC-Marketing .nc, a Meridian .binpb, Robyn's JSON, a bundle, a table of response curves or "
    "channel totals, or a spreadsheet of dated rows."
)
PICKLE = (
    "this is a pickle, which is never opened, because opening one runs its code. For Meridian, run: "
    "from meridian.schema.serde import meridian_serde; meridian_serde.save_meridian(mmm, './model.binpb'). "
    "For PyMC-Marketing, run: mmm.save('model.nc')."
)


def read_model(
    path: Path, *, label: str = "", choices: ModelChoices | None = None, earlier: ModelFacts | None = None
) -> Imported:
    """Read a file or a bundle's folder. `label` is the user's name for it, and `earlier` the model it refreshes."""
    label, choices = label or path.name, choices or ModelChoices()
    try:
        plain = _read(path, label, choices)
        imported = _as_chosen(plain, choices)
        if earlier and (kept := details.inherited(imported.model, choices, earlier)):
            choices = replace(choices, **kept)
            if plain.source == spreadsheet.SOURCE:  # its priors depend on whether the outcome is money
                plain = _read(path, label, choices)
            imported = _as_chosen(plain, choices, details.inherited_remark(kept))
        validate(imported.model, imported.draws)
    except InputError as error:
        if all(problem.file for problem in error.problems):
            raise
        raise InputError(*(replace(problem, file=problem.file or label) for problem in error.problems)) from None
    except (*DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        detail = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(Problem(f"the file is damaged or cut short ({detail}). Save it again.", label)) from error
    return imported


def _as_chosen(imported: Imported, choices: ModelChoices, *remarks: str) -> Imported:
    if imported.source == spreadsheet.SOURCE:  # there `outcome` chose a column, and is no name for the figures
        choices = replace(choices, outcome="", unit="")
    model = details.as_chosen(imported.model, choices)
    return replace(imported, model=model, remarks=(*imported.remarks, *details.week_remarks(model, choices), *remarks))


def _read(path: Path, label: str, choices: ModelChoices) -> Imported:
    if path.is_dir():
        return _read_folder(folder_members(path), choices)
    if not path.is_file():
        raise InputError("there is no such file.")
    whole = Member(label, path.stat().st_size, path.read_bytes)
    limits.check_bytes(whole.size, limits.UPLOAD_BYTES, "the file")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(HDF5_MAGIC):
        from calibration.formats.models.pymc.reader import read_pymc

        return read_pymc(path)
    if head.startswith(ZIP_MAGIC):
        with zipfile.ZipFile(path) as archive:
            if OFFICE_DOCUMENTS & set(archive.namelist()):
                return _read_document(whole, choices)
            if "xl/workbook.xml" not in archive.namelist():
                return _read_folder(zip_members(archive), choices)
    return _read_single(whole, head, choices)


def _read_single(file: Member, head: bytes, choices: ModelChoices) -> Imported:
    if not head.strip():
        raise InputError("the file is empty.")
    if head.startswith(PICKLE_MAGIC):
        raise InputError(PICKLE)
    if head.startswith(PACKED_MAGIC):
        raise InputError(f"this is a compressed file or an R object, which is not opened. {WHAT_IS_READ}")
    if head.startswith(b"marketing_data {"):
        raise InputError("this is Meridian's text format. Save the model under a name that ends in .binpb.")
    if head.startswith(b"%PDF"):
        return _read_document(file, choices)
    if robyn.is_robyn(head):
        return robyn.read_robyn(file, None, choices)
    if _is_protobuf(head):
        from calibration.formats.models.meridian.reader import read_meridian

        return read_meridian(file.read())
    if b'"format"' in head and b'"outcome"' in head and head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return read_bundle({MANIFEST: file}, choices)
    if b"\0" in head and not head.startswith((ZIP_MAGIC, b"\xff\xfe", b"\xfe\xff", b"\xd0\xcf")):
        raise InputError(f"this is not a model file. {WHAT_IS_READ}")
    return _read_table(file, choices)


def _is_protobuf(head: bytes) -> bool:
    """Meridian's file opens with its first field, and has control characters that no text holds."""
    return head.startswith(b"\x0a") and any(byte < 9 for byte in head)


def _read_folder(folder: Folder, choices: ModelChoices) -> Imported:
    if MANIFEST in folder:
        return read_bundle(folder, choices)
    if {"zarr.json", ".zgroup"} & folder.keys():
        raise InputError("this is a Zarr store. Save the model under a name that ends in .nc: mmm.save('model.nc').")
    exports = [member for name, member in folder.items() if name.endswith(".json")]
    tables = [member for name, member in folder.items() if name.endswith((".csv", ".xlsx"))]
    if len(exports) == 1 and len(tables) <= 1 and robyn.is_robyn(exports[0].read()[:HEAD_BYTES]):
        return robyn.read_robyn(exports[0], next(iter(tables), None), choices)
    raise InputError(f"there is no {MANIFEST} in it, so it is not a bundle. Upload any other model file unzipped.")


def _read_document(file: Member, choices: ModelChoices) -> Imported:
    if not (choices.outcome and choices.channels):
        raise DescriptionNeeded(file.name)
    return reported.opaque_model(Outcome(choices.outcome), "", tuple(map(ReportedChannel, choices.channels)), [file])


def _read_table(file: Member, choices: ModelChoices) -> Imported:
    expect = tuple(filter(None, (*reported.EXPECTED, *reported.DATE, choices.outcome, *choices.channels)))
    sheet = read_sheet(file.read(), file.name, expect=expect, choices=choices, percent_signs=not choices.channels)
    if sheet.find("test_id", "delta_y", "liftAbs"):
        raise InputError("this is a table of test results. Upload it on the model's Tests page, or with import_tests.")
    if sheet.find("chain") and sheet.find("draw"):
        raise InputError(f"these are a bundle's draws. Upload them in one zip with {MANIFEST} and data.csv.")
    if not choices.channels and reported.is_reported(sheet):
        return reported.read_reported(sheet, choices)
    if choices.date or spreadsheet.is_dated(sheet):
        return spreadsheet.read_spreadsheet(sheet, choices)
    raise InputError(f"this is not a model file. {WHAT_IS_READ}")
