"""Avro on a real broker, with a small registry that answers as Confluent's REST API does."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO
from uuid import UUID

import fastavro
import pytest

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka import Address
from tests.live.support import T0, drain, items, message, produce, producer, read_until, says, web_server

GUID = UUID(int=0x7B22 << 112)


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def entry(schema, *subjects):
    references = [{"name": subject, "subject": f"{subject} v", "version": 1} for subject in subjects]
    return {"schema": json.dumps(schema)} | ({"references": references} if references else {})


MILLISECONDS = {"type": "long", "logicalType": "timestamp-millis"}
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2}
OLD = record("View", time=MILLISECONDS, item="string")
NEW = record("View", price=PRICE, raw="bytes", item=["null", "string"], time=MILLISECONDS)
ENTRIES = {
    "/schemas/ids/1": entry(OLD),
    "/schemas/ids/2": entry(NEW),
    f"/schemas/guids/{GUID}": entry(OLD),
    "/schemas/ids/3": {"schemaType": "PROTOBUF", "schema": 'syntax = "proto3";'},
    "/schemas/ids/4": entry(record("Order", item="shop.Sku", cart="shop.Cart"), "sku", "cart"),
    "/subjects/sku%20v/versions/1?deleted=true": entry({"type": "enum", "name": "shop.Sku", "symbols": ["a", "b"]}),
    "/subjects/cart%20v/versions/1?deleted=true": entry(record("shop.Cart", first="shop.Sku"), "sku"),
}


def avro(schema, item, **more):
    data = BytesIO()
    fastavro.schemaless_writer(data, schema, {"time": datetime.fromtimestamp(T0, UTC), "item": item, **more})
    return data.getvalue()


def frame(number):
    return b"\0" + number.to_bytes(4)


@pytest.fixture
def registry(tmp_path):
    """`properties` name it and hold its password, and `status` takes the place of its answers."""

    def answer(request):
        if request.headers["authorization"] != "Basic a2V5OnNlY3JldA==":
            return 401, {}, {"error_code": 401, "message": "Unauthorized"}
        if server.status or request.path not in ENTRIES:
            return server.status or 404, {}, {"error_code": server.status or 40403, "message": "Not found"}
        return 200, {}, ENTRIES[request.path]

    with web_server(answer) as server:
        server.status = None
        server.properties = tmp_path / "client.properties"
        server.properties.write_text(f"schema.registry.url={server.url}\nbasic.auth.user.info=key:secret")
        yield server


def test_every_schema_and_frame_is_read_beside_json(broker, topic, consume, registry):
    url = broker.create(topic)
    with producer(broker) as client:
        client.send(topic, frame(1) + avro(OLD, "old"))
        client.send(topic, frame(2) + avro(NEW, "new", price=Decimal("1.50"), raw=b"\xff"))
        client.send(topic, frame(4) + b"\x02\x00")
        header = [("trace", b"x"), ("__value_schema_id", b"\x01" + GUID.bytes)]
        for value in (avro(OLD, "by header"), message("json by header"), None):
            client.send(topic, value, b"key", headers=header)
        for value in (frame(9) + message("framed json"), message("json"), frame(1) + avro(OLD, "again")):
            client.send(topic, value)
        client.flush()
    events = drain(consume(url, properties=registry.properties))
    assert items(events) == ["old", "new", "b", "by header", "json by header", "framed json", "json", "again"]
    assert (events.skipped, events.rejected, set(events.time[:2])) == (1, 0, {T0})
    paths = [request.path for request in registry.requests]
    assert len(paths) == len(set(paths))


def test_what_cannot_be_decoded_is_rejected_with_its_cause(broker, topic, consume, registry, caplog):
    url = broker.create(topic)
    good = frame(1) + avro(OLD, "a")
    produce(broker, topic, {0: [good[:-1], good + b"x", frame(3) + b"\0\n\1a", frame(8) + b"\2a", good]})
    events = drain(consume(url, properties=registry.properties))
    assert (items(events), events.rejected) == (["a"], 4)
    causes = ["Avro that does not fit", "Avro that does not fit", "Protobuf", "the registry has no schema '8'"]
    assert all(f"offset {offset}: rejected: {cause}" in caplog.text for offset, cause in enumerate(causes))


@pytest.mark.parametrize(("status", "advice"), [(404, "its address"), (403, "basic.auth.user.info")])
def test_records_wait_for_a_registry_that_fails(broker, topic, consume, registry, status, advice):
    url = broker.create(topic)
    produce(broker, topic, {0: [message("a"), frame(1) + avro(OLD, "b")]})
    registry.status = status
    source = consume(url, properties=registry.properties)
    assert not len(read_until(source, says(source, f"schema registry answers with status {status}; check {advice}")))
    assert source.backlog == 2
    registry.status = None
    events = drain(source, 2)
    assert (items(events), events.rejected, source.problem) == (["a", "b"], 0, None)


def test_without_a_registry_the_format_is_named(broker, topic, consume):
    url = broker.create(topic)
    with producer(broker) as client:
        client.send(topic, avro(OLD, "a"), headers=[("__value_schema_id", b"\x01" + GUID.bytes)]).get()
    drain(source := consume(url))
    assert "Avro" in source.problem and "--schema-registry" in source.problem


def test_a_password_in_the_registrys_address_is_refused_without_being_quoted():
    with pytest.raises(InputError, match=r"basic\.auth\.user\.info") as refusal:
        Address.parse("kafka://localhost/events", None, "http://ann:hunter2@localhost")
    assert "hunter2" not in str(refusal.value)
