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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource
from kafka.protocol.admin import AlterClientQuotasRequest

from tests.live.process import wait_for

AVAILABLE = bool(shutil.which("java") and shutil.which("mvn"))
USER, PASSWORD = "reader", "not-a-real-secret"

_JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
_JAVA += ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]  # for a quicker start
_QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
_SETTINGS = """
process.roles=broker
node.id={node}
controller.quorum.voters=1@{host}:{controller}
controller.listener.names=CONTROLLER
listeners={listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
log.dirs={folder}/data
message.max.bytes=8000000
log.cleaner.dedupe.buffer.size=2000000
log.index.size.max.bytes=100000
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.backoff.ms=100
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
allow.everyone.if.no.acl.found=true
broker.heartbeat.interval.ms=250
broker.session.timeout.ms=3000
"""
_SECURE_SETTINGS = """
auto.create.topics.enable=false
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required user_{user}="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
listener.name.ssl.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/authority.crt
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@functools.cache
def classpath() -> str:
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "classpath")
        pom = Path(__file__).with_name("pom.xml")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        variables = {"MAVEN_OPTS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"} | os.environ
        subprocess.run(["mvn", "-q", "-B", "-f", pom, goal, f"-Dmdep.outputFile={listing}"], env=variables, check=True)
        return listing.read_text()


class Broker:
    """One node, whose data outlives `stop`. Node 1 is also the controller, whose port the others are given.

    With `secure`, `secure_port` asks for TLS and a password, and `mutual_port` for a client's certificate.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        *,
        secure: bool = False,
        node: int = 1,
        controller: int = 0,
        host: str = "127.0.0.1",
    ) -> None:
        self.folder = folder
        self.port = port or free_port()
        self.secure_port, self.mutual_port = free_port(), free_port()
        self.controller = controller or free_port()
        self.address = f"{host}:{self.port}"
        self.certificate = folder / "authority.crt"
        ports = {"PLAINTEXT": self.port}
        text = _SETTINGS
        storage = ["kafka.tools.StorageTool", "format", "-t", "c3RyZWFtaGF3a2VzLWRldg"]
        if node == 1:
            ports["CONTROLLER"] = self.controller
            text += "process.roles=broker,controller"
        if secure:
            ports |= {"SASL_SSL": self.secure_port, "SSL": self.mutual_port}
            text += _SECURE_SETTINGS
            storage += [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
            _make_certificates(folder)
        listeners = ",".join(f"{name}://{host}:{number}" for name, number in ports.items())
        login = {"user": USER, "password": PASSWORD, "modules": "org.apache.kafka.common.security"}
        self._settings = folder / "server.properties"
        self._settings.write_text(
            text.format(folder=folder, host=host, node=node, controller=self.controller, listeners=listeners, **login)
        )
        self._environment = os.environ | {"CLASSPATH": classpath()}
        command = [*_JAVA, _QUIET, *storage, "-c", str(self._settings)]
        subprocess.run(command, env=self._environment, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        log = self.folder / "broker.log"
        with log.open("wb") as output:
            command = [*_JAVA, "kafka.Kafka", str(self._settings)]
            self.process = subprocess.Popen(command, env=self._environment, stdout=output, stderr=output)
        deadline = time.monotonic() + 180
        while b"Kafka Server started" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def admin(self) -> contextlib.closing[KafkaAdminClient]:
        return contextlib.closing(KafkaAdminClient(bootstrap_servers=self.address))

    def create(self, topic: str, partitions: int = 1, configs: dict[str, str] | None = None) -> str:
        """Make a topic on node 1, and return its address."""
        return self.place(topic, [[1]] * partitions, configs)

    def place(self, topic: str, replicas: list[list[int]], configs: dict[str, str] | None = None) -> str:
        """Make a topic whose partitions are on the given nodes, of which the first leads, and return its address."""
        layout = {"assignments": dict(enumerate(replicas)), "configs": configs or {}}
        with self.admin() as admin:
            admin.create_topics({topic: layout}, wait_for_metadata=True)
        return f"kafka://{self.address}/{topic}"

    def move(self, topic: str, node: int, partitions: int = 1) -> None:
        """Make `node` the topic's leader and only replica."""

        def has_moved() -> bool:
            described = admin.describe_topics([topic])[0]["partitions"]
            return all(each["replica_nodes"] == [node] == [each["leader_id"]] for each in described)

        with self.admin() as admin:
            admin.alter_partition_reassignments({TopicPartition(topic, each): [node] for each in range(partitions)})
            wait_for(has_moved)

    def configure(self, topic: str, configs: dict[str, str]) -> None:
        with self.admin() as admin:
            admin.alter_configs([ConfigResource("TOPIC", topic, configs)])

    def damage(self, topic: str, word: bytes) -> None:
        """Change the first letter of `word` in the log of the topic's first partition."""
        [segment] = (self.folder / "data" / f"{topic}-0").glob("*.log")
        with segment.open("r+b") as file:
            file.seek(segment.read_bytes().index(word))
            file.write(word[:1].swapcase())

    def limit(self, client: str, folder: Path, **quotas: int) -> Path:
        """Give a client id some quotas, and return a properties file with that id."""
        entry = AlterClientQuotasRequest.EntryData
        entity = entry.EntityData(entity_type="client-id", entity_name=client)
        changes = [entry.OpData(key=name, value=float(value), remove=False) for name, value in quotas.items()]
        request = AlterClientQuotasRequest(entries=[entry(entity=[entity], ops=changes)], validate_only=False)
        with self.admin() as admin:  # which has no method for this

            async def send() -> Any:
                return await admin._manager.wait_for(admin._manager.send(request), 20_000)

            assert not admin._manager.run(send).entries[0].error_code
        (folder / "limited.properties").write_text(f"client.id={client}")
        return folder / "limited.properties"

    def signed_in(self, topic: str, folder: Path) -> tuple[str, Path]:
        """The topic's address behind TLS and a password, and a properties file for it."""
        (folder / "client.properties").write_text(
            f"security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username={USER}\nsasl.password={PASSWORD}\n"
            f"ssl.ca.location={self.certificate}"
        )
        return f"kafka://127.0.0.1:{self.secure_port}/{topic}", folder / "client.properties"

    @contextlib.contextmanager
    def joined_by(self, count: int) -> Iterator[list["Broker"]]:
        """So many further brokers in this one's cluster, as nodes 2 and up."""
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(count) as threads:
            others = [running(node=node, controller=self.controller) for node in range(2, 2 + count)]
            yield list(threads.map(stack.enter_context, others))


def _make_certificates(folder: Path) -> None:
    """A private authority, and a key with a certificate from it in broker.pem and in client.pem.

    Like Strimzi's, the authority has no key-usage extension.
    """
    (folder / "openssl.cnf").write_text("[req]\ndistinguished_name=name\n[name]\n")
    signed = "-CA authority.crt -CAkey authority.key -addext subjectAltName=IP:127.0.0.1"
    options = {"authority": "-addext basicConstraints=critical,CA:true", "broker": signed, "client": signed}
    for name, more in options.items():
        request = f"openssl req -config openssl.cnf -x509 -newkey rsa:2048 -nodes -subj /CN={name} {more}"
        subprocess.run(
            f"{request} -keyout {name}.key -out {name}.crt".split(), cwd=folder, check=True, capture_output=True
        )
        (folder / f"{name}.pem").write_text("".join((folder / f"{name}.{end}").read_text() for end in ("key", "crt")))


@contextlib.contextmanager
def running(port: int | None = None, **options: Any) -> Iterator[Broker]:
    """A started broker, whose data is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder:
        broker = Broker(Path(folder), port, **options)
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
