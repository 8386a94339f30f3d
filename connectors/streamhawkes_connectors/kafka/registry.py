"""Avro values as JSON, by their schemas in a Confluent-compatible registry.

Such a value starts with a frame: 0x00 and the schema's id in 4 bytes, or 0x01 and its GUID in 16.
"""

import base64
import json
import re
import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from http.client import HTTPException
from io import BytesIO
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen
from uuid import UUID

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.errors import InputError
from streamhawkes.events.messages.decoding import Reasons

_FRAME_BYTES = {0: 5, 1: 17}  # by the first byte
_FRAME = r"(?s)^(?:\x00.{4}|\x01.{16})"
_TIMEOUT_SECONDS = 5
_NO_SUCH_SCHEMA = 40403  # the registry's own error code; any other 404 means a wrong address
_KEPT_SCHEMAS = 1000


class RegistryError(Exception):
    """The registry gave no answer that can be used. Records wait until it does."""


@dataclass(frozen=True)
class Registry:
    url: str
    login: str | None = field(default=None, repr=False)  # user:password
    tls: ssl.SSLContext | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", self.url, re.ASCII):
            raise InputError(
                "a schema registry's address reads https://HOST:PORT; "
                "a user and password go in the file that --kafka-config names, as basic.auth.user.info"
            )

    def get(self, path: str) -> Any:
        """A schema's entry, or None if the registry has no such schema."""
        request = Request(f"{self.url.rstrip('/')}/{path}")
        if self.login:
            request.add_unredirected_header("authorization", f"Basic {base64.b64encode(self.login.encode()).decode()}")
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS, context=self.tls) as answer:
                return {"schemaType": "AVRO", "references": []} | json.load(answer)
        except HTTPError as answer:
            with answer:
                if answer.code == 404 and re.search(rb'"error_code"\s*:\s*%d' % _NO_SUCH_SCHEMA, answer.read(1000)):
                    return None
            advice = "basic.auth.user.info in --kafka-config" if answer.code in (401, 403) else "its address"
            raise RegistryError(f"the schema registry answers with status {answer.code}; check {advice}") from None
        except (OSError, HTTPException, ValueError, TypeError) as error:
            raise RegistryError(f"no schema comes from {self.url}: {getattr(error, 'reason', error)}") from None


class AvroDecoder:
    """Without a registry, Avro values are rejected with the advice to name one."""

    def __init__(self, registry: Registry | None) -> None:
        self._registry = registry
        self._schema = lru_cache(_KEPT_SCHEMAS)(self._look_up)

    def as_json(self, values: pa.LargeBinaryArray) -> tuple[pa.LargeBinaryArray, Reasons]:
        """The values as JSON, but for those that cannot be, and why those cannot. Raises `RegistryError`."""
        if not pc.any(pc.less(values, pa.scalar(b"\x02", values.type))).as_py():
            return values, {}
        is_binary = pc.and_not(
            *(pc.match_substring_regex(values, _FRAME + after) for after in ("", r'\s*\{\s*".*\}\s*$'))
        )
        bare = pc.replace_substring_regex(values, _FRAME + r'\s*(\{\s*".*\}\s*)$', r"\1")
        rows = pc.indices_nonzero(is_binary).to_pylist()
        if not rows:
            return bare, {}
        messages = bare.to_pylist()
        reasons: Reasons = {}
        for row in rows:
            try:
                messages[row] = self._decode(messages[row])
            except ValueError as error:
                reasons[row] = str(error)
        return pa.array(messages, values.type), reasons

    def _decode(self, message: bytes) -> bytes:
        from fastavro import schemaless_reader

        data = BytesIO(message)
        schema = self._schema(data.read(_FRAME_BYTES[message[0]]))
        if isinstance(schema, ValueError):
            raise ValueError(*schema.args)
        try:
            record = orjson.dumps(schemaless_reader(data, schema), default=_as_text)
        except Exception:  # fastavro raises whatever the wrong bytes lead to
            record = None
        if record is None or data.read(1):
            raise ValueError("Avro that does not fit its schema")
        return record

    def _look_up(self, frame: bytes) -> Any:
        """The parsed schema, or a `ValueError` that says why there is none."""
        if not self._registry:
            return ValueError(
                "Avro or Protobuf for a schema registry, not JSON; for Avro, name it with --schema-registry"
            )
        kind, name = ("guids", UUID(bytes=frame[1:])) if frame[0] else ("ids", int.from_bytes(frame[1:]))
        entry = self._registry.get(f"schemas/{kind}/{name}")
        if entry is None:
            return ValueError(f"the registry has no schema '{name}'")
        if entry["schemaType"] == "JSON":
            return ValueError("not valid JSON")
        if entry["schemaType"] != "AVRO":
            return ValueError(f"{str(entry['schemaType']).capitalize()}, which is not read; send JSON or Avro")
        try:
            return _parse(self._registry, entry, {}, set())
        except RegistryError:
            raise
        except Exception as error:
            return ValueError(f"the schema '{name}' is not valid Avro ({type(error).__name__})")


def _parse(registry: Registry, entry: Any, named: dict[str, Any], parsed: set[str]) -> Any:
    """An entry's schema. `named` gains the types of those that it refers to, each of which is `parsed` once."""
    from fastavro import parse_schema

    for reference in entry["references"] or ():
        path = f"subjects/{quote(reference['subject'], '')}/versions/{reference['version']}?deleted=true"
        if path not in parsed:
            parsed.add(path)
            _parse(registry, registry.get(path), named, parsed)
    return parse_schema(json.loads(entry["schema"]), named)


def _as_text(value: object) -> str:
    """Avro's bytes and decimals, which JSON lacks."""
    return value.hex() if isinstance(value, bytes) else str(value)
