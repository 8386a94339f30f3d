"""Tells a file's format from its content, since names such as `export.txt` and standard input say nothing."""

import re

from streamhawkes.events.fields import Fields
from streamhawkes_connectors.files.chunks import FileReader
from streamhawkes_connectors.files.formats.delimited import TableFile
from streamhawkes_connectors.files.formats.json_documents import JsonDocuments
from streamhawkes_connectors.files.formats.json_lines import JsonLines
from streamhawkes_connectors.files.sources import HEAD_BYTES, InputFile


def open_reader(source: InputFile, fields: Fields) -> FileReader | None:
    """The reader for a file, or None if the file is empty."""
    if source.start().startswith(b"PAR1"):
        from streamhawkes_connectors.files.formats.parquet import Parquet  # slow to import

        return Parquet(source, fields)
    with source.open_text("replace") as text:
        head = text.read(HEAD_BYTES).strip()
        if "\0" in head[:4]:
            raise UnicodeError  # UTF-16 without its mark
    if re.fullmatch(r"(\[\s*\])?", head):
        return None
    if re.match(r"(window\.YTD\.[\w.]+ = )?\[\s*\{", head):
        return JsonDocuments(source, fields)
    if "\n" in head and has_object_lines(head):
        return JsonLines(source, fields)
    return JsonDocuments(source, fields) if head.startswith("{") else TableFile(source, fields)


def has_object_lines(head: str) -> bool:
    """Whether a text is JSON Lines, though some of its lines may be damaged."""
    lines = [line.rstrip() for line in head.split("\n", 100)[:100] if line.strip()]
    objects = sum(line.lstrip().startswith("{") and line.endswith("}") for line in lines)
    is_indented_json = lines[0] == "{" or lines[0].endswith("[")
    return objects >= len(lines) / 3 and not is_indented_json
