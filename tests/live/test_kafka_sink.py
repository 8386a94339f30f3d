"""What a real broker's refusals become."""

import errno
from contextlib import closing

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from streamhawkes_connectors.kafka import Address, KafkaSink
from streamhawkes_connectors.kafka import sink as module
from tests.live.broker import USER
from tests.live.process import wait_for
from tests.live.support import T0, burst, drain, items, message, steady


def allow(broker, topic, operation):
    resource = ResourcePattern(ResourceType.TOPIC, topic)
    with broker.admin() as admin:
        admin.create_acls([ACL(f"User:{USER}", "*", operation, ACLPermissionType.ALLOW, resource)])


def failure(sink, *messages):
    try:
        sink.write(messages)
    except OSError as error:
        return error
    return None


@pytest.fixture
def impatient(monkeypatch):
    limits = {"max_block_ms": 1000, "request_timeout_ms": 900, "delivery_timeout_ms": 1000}
    monkeypatch.setattr(module, "_SETTINGS", module._SETTINGS | limits)


def test_without_the_right_to_write_alerts_wait_and_the_right_is_named(broker, topic, start, consume, tmp_path):
    url = broker.create(topic)
    allow(broker, topic, ACLOperation.READ)
    with closing(KafkaSink(Address.parse(*broker.signed_in(topic, tmp_path)))) as sink:
        (service := start(alerts=[sink])).post(steady(T0, 72) + burst(T0 + 72 * 3600, "c"))
        service.deliver()
        assert f"lacks the right to Write to the topic {topic}" in service.get("/v1/status")["problems"][0]
        allow(broker, topic, ACLOperation.WRITE)
        wait_for(lambda: service.deliver() or not service.get("/v1/status")["problems"])
    assert items(drain(consume(url, item="state", time="at"), 2)) == ["rising", "grown"]


@pytest.mark.parametrize("size", [20_000, 2_000_000])
def test_a_message_over_the_topics_or_the_producers_limit_says_so(broker, topic, size, consume):
    url = broker.create(topic, configs={"max.message.bytes": "10000"})
    with closing(KafkaSink(Address.parse(url))) as sink:
        refusal = failure(sink, b"x" * size)
        sink.write([message(str(n)) for n in range(1000)])
    assert refusal.errno == errno.EMSGSIZE and "too large" in refusal.strerror
    assert items(drain(consume(url))) == [str(n) for n in range(1000)]


def test_a_refused_record_is_not_worth_sending_again(broker, topic):
    with closing(KafkaSink(Address.parse(broker.create(topic, configs={"cleanup.policy": "compact"})))) as sink:
        refusal = failure(sink, b"a compacted topic needs a key")
        sink.write([b"next"], b"key")
    assert refusal.errno == errno.EBADMSG and "refused a record" in refusal.strerror


def test_a_missing_topic_is_named(broker, topic, impatient):
    with closing(KafkaSink(Address.parse(f"kafka://{broker.address}/{topic}"))) as sink:
        assert f"the topic {topic} does not exist" in failure(sink, b"a").strerror


def test_a_quota_is_named(broker, topic, impatient, tmp_path):
    url = broker.create(topic)
    with closing(KafkaSink(Address.parse(url, broker.limit(topic, tmp_path, producer_byte_rate=1000)))) as sink:
        assert "a quota throttles writing" in wait_for(lambda: failure(sink, b"x" * 200_000)).strerror
