import csv
import gzip
import json

import pyarrow as pa
import pyarrow.parquet
import pytest

from streamhawkes.errors import InputError
from streamhawkes_connectors.files import table_writer

TABLE = pa.table({"key": ["=1+1", " @x", "そうめん"], "score": [-1.5, None, 2.0], "words": [["a", "=b"], [], None]})


def write(path):
    with table_writer(path, TABLE.schema) as add:
        add(TABLE[:1])
        add(TABLE[1:])
    return path


def test_json_lines_and_parquet_keep_values_as_they_are(tmp_path):
    assert list(map(json.loads, gzip.open(write(tmp_path / "a.jsonl.gz")))) == TABLE.to_pylist()  # noqa: SIM115
    assert pyarrow.parquet.read_table(write(tmp_path / "a.parquet")).to_pylist() == TABLE.to_pylist()


def test_csv_keeps_text_from_running_as_a_formula(tmp_path):
    assert list(csv.reader(write(tmp_path / "a.csv").read_text("utf-8-sig").splitlines())) == [
        ["key", "score", "words"],
        ["'=1+1", "-1.5", '["a","=b"]'],
        ["' @x", "", "[]"],
        ["そうめん", "2.0", ""],
    ]


def test_a_run_that_fails_leaves_the_old_file(tmp_path):
    before = write(tmp_path / "a.csv").read_bytes()
    with pytest.raises(KeyboardInterrupt), table_writer(tmp_path / "a.csv", TABLE.schema):
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(("name", "words"), [("a.xlsx", ".parquet"), ("no/a.csv", "no folder")])
def test_a_name_that_cannot_be_written(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        write(tmp_path / name)
