"""A Kafka client's properties file, as Java's tools and librdkafka's write it, turned into kafka-python's settings."""

import logging
import re
import ssl
from pathlib import Path
from typing import Any

import javaproperties

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka.registry import Registry

log = logging.getLogger(__name__)

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_SYNONYMS = {
    "sasl.mechanisms": "sasl.mechanism",
    "ssl.truststore.location": "ssl.ca.location",
    "ssl.keystore.location": "ssl.certificate.location",
}
_PROPERTY_NAME = re.compile(r"[a-z]+(\.[a-z0-9]+)+|acks|retries")
# A comment or an option in sasl.jaas.config, which Kafka reads with Java's StreamTokenizer.
_JAAS_OPTION = re.compile(r"""//.*|(?s:/\*.*?\*/)|([\w.$-]+)\s*=\s*(?:(["'])((?:\\.|[^\\])*?)\2|([^\s;]+))""")
_JAAS_ESCAPE = re.compile(r"\\(?:([0-3]?[0-7]{1,2})|(.))")
_CONTROL_CHARACTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def read_properties(path: Path, registry_url: str | None) -> tuple[dict[str, Any], Registry | None]:
    """The settings for TLS and SASL, and the schema registry. No message quotes a value, since any may be a secret."""
    try:
        written = javaproperties.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text; check --kafka-config") from error
    except javaproperties.InvalidUEscapeError:
        raise InputError(f"{path}: \\u must have four hex digits after it; write a backslash as \\\\") from None
    entries = {_SYNONYMS.get(name, name): value.strip() for name, value in written.items()}  # Kafka trims each value
    protocol = entries.pop("security.protocol", "PLAINTEXT").upper()
    if protocol not in _PROTOCOLS:
        raise InputError(f"{path}: security.protocol must be one of {', '.join(_PROTOCOLS)}")
    settings: dict[str, Any] = {"security_protocol": protocol}
    if "client.id" in entries:
        settings["client_id"] = entries.pop("client.id")
    if protocol.startswith("SASL"):
        settings |= _login(entries, path)
    if protocol.endswith("SSL"):
        settings["ssl_context"] = _tls(entries, path)
    registry = _registry(entries, path, registry_url)
    if entries:  # a stray line, such as part of a key or a password, is read as a name
        names = dict.fromkeys(name if _PROPERTY_NAME.fullmatch(name) else "other lines" for name in entries)
        log.warning("%s: not used with %s: %s", path, protocol, ", ".join(names))
    return settings, registry


def _registry(entries: dict[str, str], path: Path, url: str | None) -> Registry | None:
    """Its properties have the prefix `schema.registry.`, which those for signing in may lack."""
    prefix = "schema.registry."
    if not url and prefix + "url" not in entries:
        return None
    names = [name for name in entries if name.startswith((prefix, "basic.auth."))]
    own = {name.removeprefix(prefix): entries.pop(name) for name in names}
    own = {_SYNONYMS.get(name, name): value for name, value in own.items()}
    return Registry(url or own["url"].partition(",")[0], own.get("basic.auth.user.info"), _tls(own, path))


def _login(entries: dict[str, str], path: Path) -> dict[str, str]:
    options = _JAAS_OPTION.findall(entries.pop("sasl.jaas.config", ""))
    login = {name: word or _JAAS_ESCAPE.sub(_unescape, quoted) for name, _, quoted, word in options}
    user, password = (entries.pop(f"sasl.{name}", login.get(name)) for name in ("username", "password"))
    mechanism = entries.pop("sasl.mechanism", "").upper()
    if mechanism not in _MECHANISMS:
        raise InputError(f"{path}: sasl.mechanism must be one of {', '.join(_MECHANISMS)}")
    if not user or not password:
        raise InputError(f"{path}: SASL needs sasl.username and sasl.password, or both in sasl.jaas.config")
    return {"sasl_mechanism": mechanism, "sasl_plain_username": user, "sasl_plain_password": password}


def _unescape(escape: re.Match[str]) -> str:
    octal, character = escape.groups()
    return chr(int(octal, 8)) if octal else _CONTROL_CHARACTERS.get(character, character)


def _tls(entries: dict[str, str], path: Path) -> ssl.SSLContext:
    authorities = entries.pop("ssl.ca.location", "")
    try:
        if authorities in ("", "probe"):  # librdkafka's word for the system's own
            context = ssl.create_default_context()
        elif Path(authorities).is_dir():
            context = ssl.create_default_context(capath=authorities)
        else:
            context = ssl.create_default_context(cafile=authorities)
        if certificate := entries.pop("ssl.certificate.location", None):
            key, password = entries.pop("ssl.key.location", None), entries.pop("ssl.key.password", "")
            context.load_cert_chain(certificate, key, password)
    except OSError as error:
        raise InputError(f"{path}: a certificate or key cannot be used ({error}); each must be a PEM file") from error
    # Chains are checked as Java checks them, on every Python. 3.13 would refuse an authority without a key-usage
    # extension, and earlier versions a trusted certificate that is not a root.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.check_hostname = entries.pop("ssl.endpoint.identification.algorithm", "https").lower() == "https"
    for name in ("ssl.truststore.type", "ssl.keystore.type"):  # PEM, as the files have loaded
        entries.pop(name, None)
    return context
