"""A real Apache Kafka broker, in KRaft mode on loopback. `python -m tests.live.broker [PORT]` runs one until Ctrl-C."""

import contextlib
import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from kafka import KafkaAdminClient

AVAILABLE = bool(shutil.which("java") and shutil.which("mvn"))
USER, PASSWORD = "reader", "not-a-real-secret"

_JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
_QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
_SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
log.dirs={folder}/data
message.max.bytes=8000000
log.cleaner.dedupe.buffer.size=2000000
log.index.size.max.bytes=100000
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
broker.heartbeat.interval.ms=250
broker.session.timeout.ms=3000
"""
_SECURE_SETTINGS = """
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},SASL_SSL://127.0.0.1:{secure}
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
user_{user}="{password}";
ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@functools.cache
def _classpath() -> str:
    with tempfile.TemporaryDirectory() as folder:
        listing, pom = Path(folder, "classpath"), Path(__file__).with_name("pom.xml")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        subprocess.run(["mvn", "-q", "-B", "-f", str(pom), goal, f"-Dmdep.outputFile={listing}"], check=True)
        return listing.read_text()


class Broker:
    """One node, whose data outlives `stop`. With `secure`, a second port asks for TLS and a password."""

    def __init__(self, folder: Path, port: int | None = None, *, secure: bool = False) -> None:
        self.folder, self.port, self.secure_port = folder, port or free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.certificate = folder / "certificate.pem"
        self._settings = folder / "server.properties"
        text = _SETTINGS + (_SECURE_SETTINGS if secure else "")
        ports = {"port": self.port, "controller": free_port(), "secure": self.secure_port}
        self._settings.write_text(text.format(folder=folder, user=USER, password=PASSWORD, **ports))
        if secure:
            self._make_certificate()
        storage = ["kafka.tools.StorageTool", "format", "-t", "c3RyZWFtaGF3a2VzLWRldg", "-c", str(self._settings)]
        self._environment = os.environ | {"CLASSPATH": _classpath()}
        subprocess.run([*_JAVA, _QUIET, *storage], env=self._environment, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        log = self.folder / "broker.log"
        with log.open("wb") as output:
            command = [*_JAVA, "kafka.Kafka", str(self._settings)]
            self._process = subprocess.Popen(command, env=self._environment, stdout=output, stderr=output)
        deadline = time.monotonic() + 180
        while b"Kafka Server started" not in log.read_bytes():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def admin(self) -> contextlib.closing[KafkaAdminClient]:
        return contextlib.closing(KafkaAdminClient(bootstrap_servers=self.address))

    def create(self, topic: str, partitions: int = 1, configs: dict[str, str] | None = None) -> str:
        """Make a topic, and return its address."""
        layout = {"num_partitions": partitions, "replication_factor": 1, "configs": configs or {}}
        with self.admin() as admin:
            admin.create_topics({topic: layout}, wait_for_metadata=True)
        return f"kafka://{self.address}/{topic}"

    def _make_certificate(self) -> None:
        key = self.folder / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True)
        (self.folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())


@contextlib.contextmanager
def running(port: int | None = None, *, secure: bool = False) -> Iterator[Broker]:
    """A started broker, whose data is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder:
        broker = Broker(Path(folder), port, secure=secure)
        try:
            broker.start()
            yield broker
        finally:
            broker.stop()


if __name__ == "__main__":
    if not AVAILABLE:
        sys.exit("The broker needs Java 17 or later and Maven: install them, so that java and mvn are on PATH.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running(int(sys.argv[1]) if sys.argv[1:] else 9092) as started:
        print(f"Kafka is at kafka://localhost:{started.port}. Ctrl-C stops it and deletes its data.", flush=True)
        signal.pause()
