"""What `joist serve` answers over HTTP, and to whom."""

import re
import socket
from urllib.parse import urlsplit

import apache_beam as beam
import pytest
from apache_beam.metrics import Metrics

from support.browser import local_session
from support.client import pipeline_of
from support.jobs import job_ids

TOKEN = "a-token-of-enough-length"
LABEL = r'[a-z_]+="(?:[^"\\\n]|\\["\\n])*"'
SAMPLE = re.compile(rf"([a-z_]+)(?:\{{({LABEL}(?:,{LABEL})*)\}})? (-?[\d.e+]+)")


@pytest.fixture
def client(start_client):
    return start_client("--workers=2", "--http-port=0", "--public-host=127.0.0.1")


def get(server, path, method="GET", **arguments):
    return local_session().request(method, server.web_page + path, timeout=60, **arguments)


def test_it_answers_only_to_its_own_names_and_pages(start_server):
    server = start_server("--http-port=0", "--public-host=joist.test")
    own = server.web_page.rstrip("/")

    for headers, status in [
        ({}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Joist.test"}, 200),
        ({"Origin": own}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert get(server, "api/jobs", headers=headers).status_code == status, headers
    assert "default-src 'self'" in get(server, "").headers["Content-Security-Policy"]


def test_the_token_guards_all_but_the_health_check(start_server, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    server = start_server("--http-port=0", f"--token-file={tmp_path / 'token'}")

    assert get(server, "healthz").text == "ok\n"
    for path in ("", "metrics", "api/jobs"):
        assert get(server, path).status_code == 401
        assert get(server, path, auth=("me", TOKEN.upper())).status_code == 401
        assert get(server, path, auth=("me", TOKEN)).ok
        assert get(server, path, headers={"Authorization": f"Bearer {TOKEN}"}).ok


def test_a_bad_request_gets_a_status(client):
    job_id = client.submit(pipeline_of())
    for path in ("api/jobs/job-0", f"api/jobs/{job_id}/stages/0/samples", "..%2f..%2fetc/passwd"):
        assert get(client.server, path).status_code == 404
    assert get(client.server, "api/jobs", method="DELETE").status_code == 405

    address = urlsplit(client.server.web_page)
    with socket.create_connection((address.hostname, address.port)):  # It stays silent.
        for request in (b"\xff" * 20, b"POST / HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"):
            with socket.create_connection((address.hostname, address.port)) as connection:
                connection.sendall(request)
                assert connection.recv(100).startswith(b"HTTP/1.1 400")
        assert get(client.server, "healthz").ok


def test_a_web_port_that_was_asked_for_must_be_free(client, joist):
    result = joist("serve", "--port=0", "--http-port", urlsplit(client.server.web_page).port)
    assert result.returncode == 1
    assert "Address already in use. Choose another port with --http-port" in result.stderr


def test_figures_count_each_element_once_and_names_stay_labels(client, options):
    def keyed(number):
        Metrics.counter("shop", 'a "b"\\\n} 1').inc()
        return number % 3, number

    with beam.Pipeline(options=options("--optimizer=off", on=client.server)) as pipeline:
        numbers = pipeline | beam.Impulse() | "Make" >> beam.FlatMap(lambda _: range(100))
        numbers | "Key" >> beam.Map(keyed) | "Group" >> beam.GroupByKey() | "Use" >> beam.Map(len)
    (job_id,) = job_ids(client.server.endpoint)

    elements = get(client.server, f"api/jobs/{job_id}").json()["elements"]
    transforms = get(client.server, f"api/jobs/{job_id}/graph").json()["transforms"]
    counts = {each["name"]: elements[each["outputs"][0]] for each in transforms}
    assert counts == {"Impulse": 1, "Make": 100, "Key": 100, "Group": 3, "Use": 3}

    lines = get(client.server, "metrics").text.splitlines()
    samples = [SAMPLE.fullmatch(line).groups() for line in lines if not line.startswith("#")]
    assert len({sample[:2] for sample in samples}) == len(samples)
    assert ("joist_jobs", 'state="DONE"', "1") in samples
    ((labels, value),) = (s[1:] for s in samples if s[0] == "joist_user_counter_value")
    assert labels.endswith(r'transform="Key",namespace="shop",name="a \"b\"\\\\n} 1"')
    assert value == "100"
    inputs = [s[2] for s in samples if s[0] == "joist_stage_input_elements_total" and "Key" in s[1]]
    assert inputs == ["100"]
