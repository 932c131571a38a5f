"""TLS and SASL settings reach librdkafka, and secrets reach nothing else."""

import subprocess

import pytest

from kafka_connector.messages import numbered
from support.kafka_broker import PASSWORD, USER
from support.manual import snippets

[EXAMPLE] = snippets("properties")
DOCUMENTED = dict(line.split("=") for line in EXAMPLE.code.splitlines())


@pytest.fixture
def copy_securely(start, broker, source, sink, tmp_path):
    """Starts a copy through the broker's SASL_SSL listener, with some settings changed."""

    def start_copy(changes, *flags):
        settings = {
            **DOCUMENTED,
            "ssl.ca.location": broker.certificate,
            "sasl.username": USER,
            "sasl.password": PASSWORD,
            **changes,
        }
        file = tmp_path / "kafka.properties"
        file.write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        flags = ["--settings_file", file, "--stop_at_end", *flags]
        return start("kafka_copy", source, sink, *flags, brokers=broker.secure_address)

    return start_copy


def test_workers_read_and_write_with_tls_and_sasl(copy_securely, source, sink):
    source.write(numbered(range(10)))

    copy_securely({}, "--environment_type", "PROCESS").succeed()

    assert sink.read() == numbered(range(10))


def test_a_wrong_password_is_reported_and_not_shown(copy_securely):
    run = copy_securely({"sasl.password": "not-the-password"})

    assert "Authentication failed" in run.fail()
    assert "not-the-password" not in run.output()


@pytest.mark.full
def test_a_broker_that_is_not_trusted_is_refused(copy_securely):
    run = copy_securely({"ssl.ca.location": "probe"})

    assert "certificate verify failed" in run.fail()


@pytest.mark.full
def test_scram_works_or_names_the_librdkafka_that_it_needs(copy_securely):
    is_new_enough = ["pkg-config", "--atleast-version=2.6.1", "rdkafka"]

    run = copy_securely({"sasl.mechanism": "SCRAM-SHA-256"})

    if subprocess.run(is_new_enough).returncode == 0:
        run.succeed()
    else:
        assert "SCRAM with Kafka 4 needs librdkafka 2.6.1" in run.fail()


def test_the_settings_file_stays_out_of_the_pipeline(copy_securely, tmp_path):
    dump = tmp_path / "pipeline"

    copy_securely({}, "--dump_pipeline", dump).succeed()

    assert b"kafka.properties" in dump.read_bytes()
    assert PASSWORD.encode() not in dump.read_bytes()
