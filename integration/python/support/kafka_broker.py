"""A real Apache Kafka broker, which is its own KRaft controller and listens on loopback."""

import subprocess
from pathlib import Path

from support.other_runners import free_port
from support.waiting import wait_until

JARS = Path(__file__).resolve().parents[3] / "build" / "kafka"
JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*"]
USER = "reader"
PASSWORD = "opens-the-test-broker"

SETTINGS = """
process.roles=broker,controller
node.id=1
log.dirs={directory}/data
listeners=PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{plain},SASL_SSL://{secure}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT

ssl.keystore.type=PEM
ssl.keystore.location={directory}/keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{user}="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;

offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1

# The tests' timestamps are long past.
log.retention.ms=-1
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=4194304

# After a kill, the broker may register again only once its old session has ended.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=5000
"""


class KafkaBroker:
    """`address` is open to all. `secure_address` wants TLS, and SASL as USER with PASSWORD."""

    def __init__(self, directory: Path) -> None:
        assert JARS.is_dir(), f"{JARS} is missing: run scripts/setup test"
        self.address, self.secure_address, controller = (
            f"127.0.0.1:{free_port()}" for _ in range(3)
        )
        self.certificate = directory / "certificate.pem"
        self._directory = directory
        self._settings = directory / "broker.properties"
        self._settings.write_text(
            SETTINGS.format(
                directory=directory,
                plain=self.address,
                secure=self.secure_address,
                controller=controller,
                user=USER,
                password=PASSWORD,
            )
        )
        self._make_certificate()
        self._format_storage()
        self.start()

    def _make_certificate(self) -> None:
        key = self._directory / "key.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", str(key), "-out", str(self.certificate)]
        subprocess.run([*command.split(), *subject, *files], check=True, capture_output=True)
        keystore = self._directory / "keystore.pem"
        keystore.write_text(key.read_text() + self.certificate.read_text())

    def _format_storage(self) -> None:
        flags = [
            "--cluster-id=joist-tests",
            f"--config={self._settings}",
            f"--add-scram=SCRAM-SHA-256=[name={USER},password={PASSWORD}]",
        ]
        tool = [*JAVA, "kafka.tools.StorageTool", "format", *flags]
        result = subprocess.run(tool, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    def start(self) -> None:
        """Returns once it serves, with the data and the addresses that it had before."""
        log = self._directory / "broker.log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*JAVA, "kafka.Kafka", str(self._settings)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

        def has_started() -> bool:
            text = log.read_text(errors="replace")
            assert self._process.poll() is None, f"the broker did not start:\n{text[-4000:]}"
            return "Kafka Server started" in text

        try:
            wait_until(has_started, "the broker to start")
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
