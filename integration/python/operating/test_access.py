"""Who may use a server, and what it keeps to itself. Every server here listens on loopback."""

import datetime
import ipaddress
import os
import stat
import subprocess

import grpc
import pytest
from apache_beam.portability.api import beam_fn_api_pb2 as fn_api
from apache_beam.portability.api import beam_fn_api_pb2_grpc as fn_stubs
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_runner_api_pb2 as model
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.client import Client, pipeline_in, pipeline_of, refused
from support.jobs import job_ids
from support.waiting import wait_until

TOKEN = "a-token-of-enough-length"
NO_SERVER = 4

# On loopback too, but not an address that the server takes for this machine's own.
OUTSIDE = "127.0.0.2"


def make_certificate(directory, name):
    """Writes NAME.pem, which signs itself, and NAME.key."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address(OUTSIDE))
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (directory / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
    (directory / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@pytest.fixture(autouse=True)
def credentials(tmp_path, monkeypatch):
    """Files in the working directory."""
    monkeypatch.chdir(tmp_path)
    for name in ("server", "client", "stranger"):
        make_certificate(tmp_path, name)
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    (tmp_path / "wrong-token").write_text(TOKEN.upper())
    (tmp_path / "short-token").write_text("1234")


TLS = "--tls-cert=server.pem --tls-key=server.key"


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (f"--host={OUTSIDE}", "could run code as this user"),
        (f"--host={OUTSIDE} {TLS}", "could run code as this user"),
        (f"--host={OUTSIDE} --token-file=token", "unencrypted"),
        (f"--http-host={OUTSIDE}", "--insecure"),
        ("--tls-cert=server.pem", "--tls-key"),
        ("--tls-client-ca=client.pem", "--tls-cert"),
        ("--tls-cert=server.pem --tls-key=client.key", "the key that belongs"),
        ("--token-file=short-token", "16 to 1024"),
        ("--token-file=/dev/null", "it is empty"),
        ("--token-file=missing", "No such file"),
    ],
)
def test_a_server_that_would_be_open_does_not_start(joist, flags, complaint):
    result = joist("serve", "--port=0", *flags.split())
    assert (result.returncode, result.stdout) == (1, "")
    assert complaint in result.stderr


def test_insecure_opens_it_to_all(start_server, joist):
    server = start_server(f"--host={OUTSIDE}", "--insecure")
    assert server.endpoint.startswith(OUTSIDE)
    assert joist("jobs", "--job_endpoint", server.endpoint).returncode == 0


TRUSTING = {"JOIST_TLS_CA": "server.pem"}


@pytest.mark.parametrize(
    ("flags", "admitted", "turned_away"),
    [
        (
            "--token-file=token",
            {"JOIST_TOKEN_FILE": "token"},
            [{}, {"JOIST_TOKEN_FILE": "wrong-token"}],
        ),
        (
            f"--host={OUTSIDE} {TLS} --token-file=token",
            TRUSTING | {"JOIST_TOKEN_FILE": "token"},
            [
                TRUSTING,
                TRUSTING | {"JOIST_TOKEN_FILE": "wrong-token"},
                {"JOIST_TLS_CA": "stranger.pem", "JOIST_TOKEN_FILE": "token"},
            ],
        ),
        (
            f"--host={OUTSIDE} {TLS} --tls-client-ca=client.pem",
            TRUSTING | {"JOIST_TLS_CERT": "client.pem", "JOIST_TLS_KEY": "client.key"},
            [
                {},
                TRUSTING,
                TRUSTING | {"JOIST_TLS_CERT": "stranger.pem", "JOIST_TLS_KEY": "stranger.key"},
            ],
        ),
    ],
    ids=["token", "tls and token", "client certificates"],
)
def test_only_clients_with_credentials_get_in(
    start_server, joist, programs, saved_wordcount, flags, admitted, turned_away
):
    server = start_server(*flags.split())
    where = ["--job_endpoint", server.endpoint]

    for variables in turned_away:
        assert joist("submit", saved_wordcount, *where, **variables).returncode == NO_SERVER
    assert joist("jobs", "--json", *where, **admitted).stdout == "[]\n"

    assert joist("submit", saved_wordcount, "--wait", *where, **admitted).returncode == 0
    program = [programs / "wordcount", "--input=input.txt", "--output=again", *where]
    assert subprocess.run(program, env=os.environ | admitted).returncode == 0
    assert subprocess.run(program, capture_output=True).returncode == 1
    assert TOKEN not in server.log()


def test_the_token_guards_streams_too(start_server):
    client = Client(start_server("--token-file=token"))
    with refused(grpc.StatusCode.UNAUTHENTICATED, "JOIST_TOKEN_FILE"):
        next(client.events("job-0"))
    with refused(grpc.StatusCode.UNAUTHENTICATED, "JOIST_TOKEN_FILE"):
        next(client.states("job-0"))


def test_a_programs_own_pool_serves_only_its_job(client, programs):
    endpoint = client.server.endpoint
    command = [programs / "monte_carlo", "--trials=2000000000", "--output=report"]
    command += [f"--job_endpoint={endpoint}", "--environment_type=LOOPBACK", "--parallelism=1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as program:
        try:
            wait_until(lambda: job_ids(endpoint), "the job")
            (job_id,) = job_ids(endpoint)
            pipeline = client.service.GetPipeline(api.GetJobPipelineRequest(job_id=job_id)).pipeline
            (environment,) = pipeline.components.environments.values()
            pool = model.ExternalPayload.FromString(environment.payload)
            stub = fn_stubs.BeamFnExternalWorkerPoolStub(grpc.insecure_channel(pool.endpoint.url))
            ((name, token),) = pool.params.items()

            for guess in ({}, {name: ""}, {name: "0" * len(token)}):
                request = fn_api.StartWorkerRequest(provision_endpoint={"url": endpoint})
                request.params.update(guess)
                with refused(grpc.StatusCode.UNAUTHENTICATED, "its own program's job"):
                    stub.StartWorker(request)
        finally:
            program.kill()


def test_secret_options_are_never_shown(client, joist, script):
    secrets = {
        "db_password": "hunter-two",
        "awsCredentials": {"secretKey": "cloud-key"},
        "database": "postgres://ann:url-secret@db/shop",
        "go_options": {"options": {"api-key": "go-key-1"}},
    }
    words = ["hunter-two", "cloud-key", "url-secret", "go-key-1"]
    worker = script(f"echo 'I was given {' '.join(words)}' >&2; exit 1")
    job_id = client.submit(pipeline_in(worker), tokenizer="whitespace", **secrets)
    (error,) = client.finish(job_id).errors

    where = ["--job_endpoint", client.server.endpoint]
    listed = str(client.service.GetJobs(api.GetJobsRequest()))
    status = joist("status", job_id, "--json", *where).stdout
    everything = listed + status + joist("logs", job_id, *where).stdout + client.server.log()
    assert [word for word in words if word in everything] == []
    assert "I was given <hidden> <hidden>" in error
    assert "postgres://ann:<hidden>@db/shop" in status
    assert "whitespace" in listed


def test_a_secret_is_hidden_in_a_long_line_and_in_json(client, script):
    worker = script(r"""printf '%1996s%s\n' x hunter-two; printf '%s\n' 'a\"b-key'; exit 1""")
    job_id = client.submit(pipeline_in(worker), db_password="hunter-two", api_key='a"b-key')
    client.finish(job_id)

    output = "\n".join(client.texts(job_id, api.JobMessage.JOB_MESSAGE_DETAILED))
    assert "x<hidden>\n<hidden>" in output
    assert "er-two" not in output
    assert "b-key" not in output


def test_a_secret_that_is_spelled_like_a_setting_leaves_that_visible(client):
    client.submit(pipeline_of(), optimizer="fusion", db_password="fusion")

    (job,) = client.service.GetJobs(api.GetJobsRequest()).job_info

    assert job.pipeline_options["beam:option:optimizer:v1"] == "fusion"
    assert job.pipeline_options["beam:option:db_password:v1"] == "<hidden>"


def test_a_jobs_files_are_private_whatever_its_name(start_client, endless, tmp_path):
    (tmp_path / "state").mkdir(mode=0o777)
    for flags in ([], ["--state-dir=state"]):
        client = start_client(*flags)
        job_id = client.submit(endless, job_name="../../../escaped")
        client.await_worker_output(job_id)

        (root,) = [tmp_path / "state"] if flags else client.server.temp_dir.iterdir()
        assert stat.S_IMODE(root.stat().st_mode) == 0o700
        assert [p for p in tmp_path.parent.rglob("*") if "escaped" in p.name] == []
