"""Tells a file's format from its content, since names such as `export.txt` and standard input say nothing."""

import re
from collections.abc import Sequence

from streamhawkes.errors import InputError
from streamhawkes.events.fields import Fields
from streamhawkes_connectors.files.chunks import FileReader, NotALogError
from streamhawkes_connectors.files.formats.delimited import TableFile
from streamhawkes_connectors.files.formats.documents import Documents, avro_values, json_values
from streamhawkes_connectors.files.formats.json_lines import JsonLines, without_event_fields
from streamhawkes_connectors.files.sources import HEAD_BYTES, InputFile

_BINARY_START = 32  # characters, among which a picture or UTF-16 without its mark has a zero


def open_readers(sources: Sequence[InputFile], fields: Fields) -> tuple[list[FileReader], list[str]]:
    """The readers of the files that hold events, and why any other file of a folder or an archive is passed over."""
    readers: list[FileReader] = []
    others = {}
    for source in sources:
        try:
            readers += filter(None, [open_reader(source, fields)])
        except NotALogError as error:
            if source.is_named:
                raise
            others[source] = error
    if others and not readers:
        raise others[max(others, key=lambda source: source.size)]
    uneven = [reader for reader in readers if reader.layout.uncounted]
    if uneven and any(reader.layout.roles.get("weight") in uneven[0].layout.uncounted for reader in readers):
        advice = "name their count with --weight, or count rows with --weight none"
        raise InputError(f"{uneven[0].source.name} is no table of totals, as other files are; {advice}")
    if not all(reader.layout.series for reader in readers):
        summaries = [reader for reader in readers if reader.layout.series and not reader.source.is_named]
        others |= {each.source: NotALogError(f"{each.source.name}: a summary beside the events") for each in summaries}
    reasons = [str(error).partition("; give")[0] for error in others.values()]  # its advice would be for all files
    return [reader for reader in readers if reader.source not in others], reasons


def open_reader(source: InputFile, fields: Fields) -> FileReader | None:
    """The reader for a file, or None if the file is empty."""
    if (start := source.start()).startswith(b"PAR1"):
        from streamhawkes_connectors.files.formats.parquet import Parquet  # slow to import

        return Parquet(source, fields)
    if start.startswith(b"Obj\x01"):
        return Documents(source, fields, avro_values)
    with source.open_text("replace") as text:
        head = text.read(HEAD_BYTES).strip()
    if "\0" in head[:_BINARY_START] or head.startswith("%PDF"):
        raise NotALogError(f"{source.name}: this is no text, table or log; if it is UTF-16, see --encoding")
    if re.fullmatch(r"(\[\s*\])?", head):
        return None
    if re.match(r"(window\.YTD\.[\w.]+ = )?\[\s*\{", head):
        return Documents(source, fields, json_values)
    if "\n" in head and has_object_lines(head):
        return JsonLines(source, fields)
    return Documents(source, fields, json_values) if head.startswith("{") else TableFile(source, fields)


def has_object_lines(head: str) -> bool:
    """Whether a text is JSON Lines or server-sent events, though some of its lines may be damaged."""
    lines = [line.rstrip() for line in without_event_fields(head.encode()).decode().split("\n") if line.strip()][:100]
    objects = sum(line.lstrip().startswith("{") and line.endswith("}") for line in lines)
    is_indented_json = bool(lines) and (lines[0] == "{" or lines[0].endswith("["))
    return objects >= len(lines) / 3 and not is_indented_json
