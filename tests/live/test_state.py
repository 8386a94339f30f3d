"""Checkpoints and the journal: what survives a crash."""

import json
import math
import shutil

import pytest

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, to_events
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.state import StateFolder
from streamhawkes_connectors.growing import GrowingFile
from streamhawkes_connectors.playback import Playback
from streamhawkes_connectors.reading import Reader
from tests.live.support import T0, append, counts, drain, items, stored_bytes


def post_and_save(service, keys):
    for key in keys:
        service.post([{"time": T0, "item": key, "user": "alice@example.com"}])
        service.service.saver.save()


def recovered(service):
    service.tick()
    return counts(service.get("/v1/snapshot"))


def test_what_was_acknowledged_counts_once_and_a_torn_request_not_at_all(start, tmp_path):
    post_and_save(service := start(), "a")
    service.post([{"item": "b"}])
    last = max((tmp_path / "state/journal").iterdir())
    append(last, last.read_bytes().splitlines()[-1][:-1])
    start().post([{"item": "c"}])
    service = start()
    assert recovered(service) == {"a": 1, "b": 1, "c": 1}
    assert service.get("/v1/status")["rejected"] == 0


def test_an_id_is_remembered_across_restarts(start):
    fields, records = Fields(id="id"), [{"id": number, "item": "a"} for number in range(6)]
    (service := start(fields=fields)).post(records[:2])
    service.service.saver.save()
    service.post(records[:4])
    (service := start(fields=fields)).post(records)
    assert (recovered(service), service.get("/v1/status")["skipped"]) == ({"a": 6}, 6)


def test_the_folder_stays_small_and_names_no_user(start, tmp_path):
    post_and_save(start(), "abcdefgh")
    files = [path for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert sorted(path.suffix for path in files if path.suffix) == [".jsonl", *[".zip"] * 4]
    assert not any(b"alice" in path.read_bytes() for path in files)
    assert (tmp_path / "state").stat().st_mode & 0o077 == 0


def test_what_is_forgotten_leaves_every_file_and_stays_away_after_a_crash(start, tmp_path):
    secret = {"time": T0, "item": "secret-item", "title": "Secret title", "user": "ann"}
    secret["text"] = "my secretword is written in this long sentence"
    for _ in range(2):
        (service := start()).post([secret, {"time": T0, "item": "kept"}])
        service.service.saver.save()
    shutil.copy(max((tmp_path / "state").glob("checkpoint-*")), tmp_path / "state/checkpoint-0000000009.damaged")
    assert service.client.post("/v1/events", json=[secret, {"time": T0, "item": "kept"}]).is_success  # not yet learned
    assert b"secret-item" in stored_bytes(tmp_path / "state")

    forgotten = {"items": ["secret-item"], "terms": ["SecretWord"], "users": ["ann"]}
    assert service.client.post("/v1/forget", content=json.dumps(forgotten)).status_code == 204
    assert counts(service.get("/v1/snapshot")) == {"kept": 3}
    assert b"secret" not in stored_bytes(tmp_path / "state").lower()
    max((tmp_path / "state").glob("checkpoint-*")).write_bytes(b"")
    assert recovered(start()) == {"kept": 3}


def test_the_journal_holds_a_text_only_until_both_checkpoints_cover_it(start, tmp_path):
    service, journal = start(), tmp_path / "state/journal"
    saver = service.service.saver
    service.post([{"time": T0, "item": "first"}])
    service.client.post("/v1/events", json=[{"time": T0, "item": "second"}])  # in the same file, and not yet learned
    saver.save_if_changed()
    assert b"first" in stored_bytes(journal)
    saver.save_if_changed()
    assert b"first" not in stored_bytes(journal) and b"second" in stored_bytes(journal)
    assert recovered(start()) == {"first": 1, "second": 1}


def test_a_clean_stop_empties_the_journal_and_either_checkpoint_is_enough(start, tmp_path):
    post_and_save(service := start(), "a")
    service.client.post("/v1/events", json=[{"time": T0, "item": "b"}])
    service.service.saver.finish()
    assert not stored_bytes(tmp_path / "state/journal")
    max((tmp_path / "state").glob("checkpoint-*")).write_bytes(b"")
    (service := start()).post([{"time": T0, "item": "c"}])
    assert recovered(start()) == {"a": 1, "b": 1, "c": 1}


@pytest.mark.parametrize(
    ("body", "words"), [('{"item": "a"}', "item: Extra"), ('{"items": "a"}', "items"), ("", "JSON")]
)
def test_a_mistyped_forget_is_refused(start, body, words):
    answer = start().client.post("/v1/forget", content=body)
    assert answer.status_code == 422 and words in answer.json()["error"]


def test_a_damaged_checkpoint_falls_back_and_loses_nothing(start, tmp_path, caplog):
    post_and_save(start(), "abc")
    for key in "de":
        newest = max((tmp_path / "state").glob("checkpoint-*.zip"))
        newest.write_bytes(newest.read_bytes()[:-100])
        post_and_save(start(), key)
    assert recovered(start()) == dict.fromkeys("abcde", 1)
    assert caplog.text.count("is damaged; continuing from") == 2


def test_a_folder_with_only_damaged_checkpoints_is_refused_and_left_alone(start, tmp_path):
    post_and_save(start(), "ab")
    for path in (paths := set((tmp_path / "state").glob("checkpoint-*"))):
        path.write_bytes(b"")
    with pytest.raises(InputError, match="every checkpoint is damaged"):
        start()
    assert set((tmp_path / "state").glob("checkpoint-*")) == paths


def test_a_folder_serves_one_process_and_one_replay(tmp_path):
    with StateFolder(tmp_path) as folder:
        folder.require_empty()
        folder.save({})
        with pytest.raises(InputError, match="in use"), StateFolder(tmp_path):
            pass
    with StateFolder(tmp_path) as folder, pytest.raises(InputError, match="already holds a state"):
        folder.require_empty()


def test_records_read_under_a_wrong_mapping_are_read_again_under_the_right_one(start, tmp_path):
    append(path := tmp_path / "events.jsonl", b'{"colour": "red"}\n')
    wrong = start(source=GrowingFile(path, Reader(Fields())))
    assert recovered(wrong) == {}
    assert "no item or text" in wrong.get("/v1/status")["problems"][0]
    wrong.service.saver.save_if_changed()
    rejecting = start(source=GrowingFile(path, Reader(Fields(item="colour", time="colour"))))
    assert recovered(rejecting) == {} and rejecting.get("/v1/status")["rejected"] == 1
    rejecting.service.saver.save_if_changed()
    assert recovered(start(source=GrowingFile(path, Reader(Fields(item="colour"))))) == {"red": 1}


VIEWS = [{"timestamp": T0, "url": "/page"}] * 200
ODD_VIEW = VIEWS[0] | {"query": "shoes", "time": 12.5}


@pytest.mark.parametrize("is_saved", [False, True])
def test_posts_keep_their_mapping_across_requests_and_crashes(start, tmp_path, is_saved):
    (service := start()).post(VIEWS)
    service.post([ODD_VIEW])
    if is_saved:  # a checkpoint alone, as a backup is
        service.service.saver.save()
        (tmp_path / "state/mapping.zip").unlink()
    (service := start()).post([ODD_VIEW])
    assert (recovered(service), service.get("/v1/status")["late"]) == ({"/page": 202}, 0)
    refusal = service.client.post("/v1/events", json={"sku": "a"})
    assert refusal.status_code == 400 and "'url' (the item)" in refusal.text


def test_a_followed_file_keeps_its_mapping_across_restarts(start, tmp_path):
    for records in (VIEWS, [ODD_VIEW]):
        append(path := tmp_path / "events.jsonl", "".join(f"{json.dumps(record)}\n" for record in records).encode())
        (service := start(source=GrowingFile(path, reader := Reader(Fields())), reader=reader)).tick()
        service.service.saver.save()
    assert recovered(service) == {"/page": 201}


def test_the_journal_keeps_all_that_events_hold(tmp_path):
    records = [{"time": T0, "hashtags": ["#A"], "query": "my illness", "segment": ["en", "fr"]}]
    events = to_events(records, Fields(item="hashtags"))
    (journal := Journal(tmp_path)).append(events)
    read = journal.read()
    assert read.to_arrow().equals(events.to_arrow()) and (read.fold, read.private) == ("hashtags", True)


def test_a_played_log_keeps_its_pace_and_resumes():
    events = to_events({"time": [0, 0, 3600, 3601], "item": list("abcd")})
    batches = [events[:3], events[3:], Events(events.time[:0], rejected=2)]
    position = 0
    for speed, expected in ((1, (["a", "b"], 0)), (math.inf, (["c", "d"], 2)), (1, ([], 0))):
        (playback := Playback("log", batches, speed)).resume(position)
        played, position = drain(playback), playback.position()
        assert (items(played), played.rejected) == expected
