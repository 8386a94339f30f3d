"""The files in a zip archive, and the sheets of a workbook as CSV files."""

import csv
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from streamhawkes.errors import InputError
from streamhawkes.events.columns.values import spell

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_IN_A_WORKBOOK = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}  # .xlsx, .xlsb and .ods


def kind_of(name: str, path: Path) -> str | None:
    """Whether a file is a "workbook", an "archive" or neither."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic != b"PK\x03\x04":
        return "workbook" if magic == _OLD_WORKBOOK else None
    if not zipfile.is_zipfile(path):
        raise InputError(f"{name}: the file is damaged or cut short")
    with zipfile.ZipFile(path) as archive:
        return "workbook" if _IN_A_WORKBOOK & set(archive.namelist()) else "archive"


def members(name: str, path: Path, folder: Path) -> list[Path]:
    """Unpack an archive into an empty folder."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > shutil.disk_usage(folder).free / 2:
                raise InputError(f"{name}: {size >> 20:,} MB would fill {folder.parent}; set TMPDIR to a larger disk")
            archive.extractall(folder)
    except (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name}: the archive is damaged or locked ({error})") from None
    return sorted(each for each in folder.rglob("*") if each.is_file())


def sheets(name: str, path: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    """Each sheet's name, and a file in `folder` that holds its rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stored, CalamineWorkbook.from_filelike(stored) as workbook:
            for number, sheet in enumerate(workbook.sheet_names):
                rows = workbook.get_sheet_by_index(number, load_merged_cells=False).to_python(skip_empty_area=False)
                with (copy := folder / str(number)).open("w", encoding="utf-8-sig", newline="") as file:
                    csv.writer(file).writerows(map(spell, row) for row in rows)
                yield sheet, copy
    except CalamineError as error:
        raise InputError(f"{name}: the workbook is damaged or locked ({error})") from None
