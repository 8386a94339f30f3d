"""Tells a file's format from its content, since names such as `export.txt` and standard input say nothing."""

import re

from streamhawkes.events.fields import Fields
from streamhawkes_connectors.files.chunks import Reader
from streamhawkes_connectors.files.delimited import Delimited
from streamhawkes_connectors.files.json_documents import JsonDocuments
from streamhawkes_connectors.files.json_lines import JsonLines
from streamhawkes_connectors.files.sources import HEAD_BYTES, Source


def open_reader(source: Source, fields: Fields) -> Reader | None:
    """The reader for a file, or None if the file is empty."""
    if source.start().startswith(b"PAR1"):
        from streamhawkes_connectors.files.parquet import Parquet  # slow to import

        return Parquet(source, fields)
    with source.open_text("replace") as text:
        head = text.read(HEAD_BYTES).strip()
        if "\0" in head[:4]:
            raise UnicodeError  # UTF-16 without its mark
    if re.fullmatch(r"(\[\s*\])?", head):
        return None
    if re.match(r"\[\s*\{", head):
        return JsonDocuments(source, fields)
    lines = [line.rstrip() for line in head.split("\n", 100)[:100] if line.strip()]
    objects = sum(line.lstrip().startswith("{") and line.endswith("}") for line in lines)
    is_indented_json = lines[0] == "{" or lines[0].endswith("[")
    if len(lines) > 1 and objects >= len(lines) / 3 and not is_indented_json:
        return JsonLines(source, fields)
    return JsonDocuments(source, fields) if head.startswith("{") else Delimited(source, fields)
