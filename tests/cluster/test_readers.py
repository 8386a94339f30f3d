import os
import signal
from functools import partial

import pytest
import ray

from streamhawkes import InputError
from streamhawkes.cluster.readers import AHEAD, Readers


def test_a_killed_reader_loses_and_repeats_nothing(connected, tmp_path):
    def job(name):
        for number in range(2 * AHEAD):
            if number == AHEAD + 9 and name == "a" and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield name, number

    streams = Readers(2).streams([partial(job, name) for name in "abc"], bool)
    assert [value for stream in streams for value in stream] == [(name, n) for name in "abc" for n in range(2 * AHEAD)]
    assert (tmp_path / "died").exists()


def test_only_nodes_that_see_what_the_driver_sees_read(connected):
    def node():
        return ray.get_runtime_context().get_node_id()

    def job():
        yield node()

    assert {value for stream in Readers(4).streams([job] * 8, node) for value in stream} == {node()}


def test_a_readers_complaint_reaches_the_user_as_it_is(connected):
    def job():
        yield 1
        raise InputError("a.csv: no good")

    with pytest.raises(InputError) as refusal:
        [list(stream) for stream in Readers(1).streams([job], bool)]
    assert str(refusal.value) == "a.csv: no good"
