"""The least that any program must do with a log: parse it into columns."""

from importlib import import_module
from pathlib import Path

from replay.bench.worker import Facts

_READERS = {".jsonl": ("json", "read_json"), ".csv": ("csv", "read_csv"), ".parquet": ("parquet", "read_table")}


def read(path: str) -> Facts:
    module, function = _READERS[Path(path).suffixes[0]]
    return {"events": len(getattr(import_module(f"pyarrow.{module}"), function)(path))}
