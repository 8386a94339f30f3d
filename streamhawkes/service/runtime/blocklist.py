"""Keys that no output may show, from a file that can change at any time."""

from pathlib import Path
from typing import Any

from streamhawkes.events.columns.items import Fold, exclusions
from streamhawkes.service.runtime.list_file import ListFile
from streamhawkes.text.folding import Exclusions, entries_of

Row = dict[str, Any]


class Blocklist:
    """One key a line, in any spelling. A line that starts with `# ` is a comment, and `#tag` is a key."""

    def __init__(self, path: Path | None) -> None:
        self.keys: list[str] = []
        self.hidden = Exclusions()
        self._file = ListFile(path, "blocklist")
        self._taken: object = None
        self.refresh(None)

    def refresh(self, fold: Fold | None) -> None:
        """Take in a change of the file, or of how items are folded."""
        lines = self._file.lines()
        if (lines, fold) != self._taken:
            self.keys = entries_of(lines)
            self.hidden = exclusions(frozenset(self.keys), fold)
            self._taken = lines, fold


def censor_row(row: Row | None, kind: str, hidden: Exclusions) -> Row | None:
    """A key's row without hidden words, or None if the key itself is hidden."""
    if row is None or hidden.blocks(row["key"], kind):
        return None
    if not row.get("words"):
        return row | {"title": None} if hidden.occur_in(row.get("title") or "") else row
    words = [word for word in row["words"] if not hidden.blocks(word, "terms")]
    return row | {"words": words} | _censor_texts(row, hidden, " ".join(words[:3]))


def censor_alert(alert: Row, hidden: Exclusions) -> Row:
    """An alert without hidden keys and words.

    If its leading key is hidden, the first other item or term leads it, and if there is none, its `key` is None.
    """
    members = [member for member in alert["members"] if not hidden.blocks(member["key"], member["kind"])]
    named = [member for member in members if member["kind"] != "topics"]
    if alert["key"] is None or hidden.blocks(alert["key"], alert["kind"]):
        replaced: Row = {"key": None, "title": None, "members": [], "examples": [], "forecast": [], "row": None}
        if named:
            replaced |= named[0] | {"title": _title(named), "members": [each for each in members if each != named[0]]}
        return {name: replaced.get(name, value) for name, value in alert.items()}
    title = _title(named if alert["kind"] == "topics" else [alert, *named])
    censored = alert | {"members": members} | _censor_texts(alert, hidden, title)
    return censored | {"row": censor_row(alert["row"], alert["kind"], hidden)} if "row" in alert else censored


def _title(members: list[Row]) -> str:
    return " ".join(member["key"] for member in members[:3])


def _censor_texts(row: Row, hidden: Exclusions, other_title: str) -> Row:
    texts: Row = {}
    if row.get("title") and hidden.occur_in(row["title"]):
        texts["title"] = other_title
    if row.get("examples"):
        texts["examples"] = [text for text in row["examples"] if not hidden.occur_in(text)]
    return texts
