"""Client properties, and signing in to a real broker with them."""

import shutil
import subprocess
import threading
from contextlib import closing

import pytest

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka import Address, KafkaSink
from tests.live.broker import PASSWORD, USER
from tests.live.support import drain, items, message

JAAS = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=a.b.PlainLoginModule required "


@pytest.fixture
def write(tmp_path):
    def properties(*lines):
        (tmp_path / "client.properties").write_text("\n".join(lines))
        return tmp_path / "client.properties"

    return properties


@pytest.fixture
def secured(broker, topic, write):
    """The topic's address behind TLS and a password, and a function that writes a properties file for it."""

    def properties(mechanism="PLAIN", password=PASSWORD, trust=f"ssl.truststore.location={broker.certificate}"):
        login = f'sasl.jaas.config=a.b.LoginModule required \\\n  username="{USER}" password="{password}";'
        return write("# client", "security.protocol=SASL_SSL", f"sasl.mechanism={mechanism}", login, trust)

    broker.create(topic)
    return f"kafka://127.0.0.1:{broker.secure_port}/{topic}", properties


def round_trip(url, properties, consume):
    with closing(KafkaSink(Address.parse(url, properties))) as sink:
        sink.write([message("a")])
    return items(drain(consume(url, properties=properties)))


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_each_mechanism_signs_in_over_tls_with_a_private_authority(secured, consume, mechanism):
    url, properties = secured
    assert round_trip(url, properties(mechanism), consume) == ["a"]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_refused_and_never_shown(secured, consume, caplog, mechanism):
    url, properties = secured
    wrong = properties(mechanism, "hunter2-hunter2")
    with pytest.raises(InputError, match="check --kafka-config") as reading:
        drain(consume(url, properties=wrong))
    with pytest.raises(PermissionError, match="check --kafka-config") as writing:
        KafkaSink(Address.parse(url, wrong)).write([message("a")])
    assert "hunter2" not in f"{reading.value} {writing.value} {caplog.text} {Address.parse(url, wrong)!r}"


def test_a_clients_certificate_signs_in_and_its_absence_is_a_problem(broker, topic, write, consume, tmp_path):
    broker.create(topic)
    url, key = f"kafka://127.0.0.1:{broker.mutual_port}/{topic}", tmp_path / "client.key"
    trust = "security.protocol=SSL", f"ssl.ca.location={broker.certificate}"
    assert round_trip(url, write(*trust, f"ssl.keystore.location={broker.folder}/client.pem"), consume) == ["a"]
    encrypt = ["openssl", "pkey", "-in", broker.folder / "client.key", "-aes128", "-passout", "pass:open sesame"]
    subprocess.run([*encrypt, "-out", key], check=True)
    apart = f"ssl.certificate.location={broker.folder}/client.crt", f"ssl.key.location={key}"
    assert items(drain(consume(url, properties=write(*trust, *apart, "ssl.key.password=open sesame")))) == ["a"]
    (source := consume(url, properties=write(*trust))).read()
    assert "cannot be reached" in source.problem


def test_the_authorities_may_be_a_folder_or_the_systems(broker, secured, consume, tmp_path, monkeypatch):
    url, properties = secured
    shutil.copy(broker.certificate, tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True, capture_output=True)
    assert round_trip(url, properties(trust=f"ssl.ca.location={tmp_path}"), consume) == ["a"]
    monkeypatch.setenv("SSL_CERT_FILE", str(broker.certificate))
    assert items(drain(consume(url, properties=properties(trust="ssl.ca.location=probe")))) == ["a"]


def test_an_untrusted_certificate_is_named_and_leaves_no_thread(secured, consume):
    url, properties = secured
    threads, source = set(threading.enumerate()), consume(url, properties=properties(trust=""))
    source.read()
    assert "CERTIFICATE_VERIFY_FAILED" in source.problem
    assert (source.backlog, source.position()) == (None, None)
    source.close()
    with pytest.raises(ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
        KafkaSink(Address.parse(url, properties(trust=""))).write([message("a")])
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("security.protocol SASL_SSL\nsasl.mechanism PLAIN\nsasl.username ann\nsasl.password secret ", "secret"),
        ("security.protocol:SASL_SSL\r! a\rsasl.mechanism:PLAIN\rsasl.username:ann\rsasl.password:\\u00e9", "é"),
        (JAAS + r'username\="ann" password\="abc\=";', "abc="),
        (JAAS + r'username="ann" password="p\\\\w\\"x";', 'p\\w"x'),
        (JAAS + r"""username=ann password='a\\tb\\101 "c;' note="password=no";""", 'a\tbA "c;'),
        (JAAS + 'username="ann" \\\r\n   password="a//b" /* password="old" */; // password="older"', "a//b"),
    ],
)
def test_properties_are_read_as_java_reads_them(write, text, password):
    settings = Address.parse("kafka://localhost/events", write(text)).settings
    login = [settings[name] for name in ("security_protocol", "sasl_plain_username", "sasl_plain_password")]
    assert login == ["SASL_SSL", "ann", password]


def test_unused_properties_are_named_but_no_stray_line_is(write, caplog):
    Address.parse("kafka://localhost/events", write("group.id=a", "ssl.keystore.key=", "MIIEvQIBADANBg", "hunter2"))
    assert caplog.messages[-1].endswith("not used with PLAINTEXT: group.id, ssl.keystore.key, other lines")


@pytest.mark.parametrize("url", ["kafka://localhost", "kafka:///events", "kafka://me:hunter2@localhost:9092/events"])
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="kafka://HOST:PORT/TOPIC") as refusal:
        Address.parse(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (r"ssl.ca.location=C:\users", "four hex digits"),
        ("security.protocol=TLS", "security.protocol must be"),
        ("security.protocol=SASL_SSL\nsasl.mechanisms=GSSAPI", "sasl.mechanism must be"),
        ("security.protocol=SASL_SSL\nsasl.mechanisms=PLAIN\nsasl.password=hunter2", "needs sasl.username"),
        ("security.protocol=SSL\nssl.truststore.location=missing.jks", "PEM"),
    ],
)
def test_unusable_properties_are_refused(tmp_path, text, complaint):
    (tmp_path / "client").write_text(text)
    with pytest.raises(InputError, match=complaint):
        Address.parse("kafka://localhost/events", tmp_path / "client")
