"""C++ pipelines that use other SDKs' transforms. Each asserts its own results."""

import threading
from concurrent import futures

import grpc
import pytest
from apache_beam.portability.api import beam_expansion_api_pb2_grpc

from support import java, other_runners
from support.services import java_service_command


def assert_succeeds(result):
    assert result.returncode == 0, result.stderr


def assert_fails(result, *texts):
    """The error must point at the C++ line that applied the transform."""
    assert result.returncode == 1, result.stderr
    for text in ["'External(", "(external_cases.cc:", *texts]:
        assert text in result.stderr


@pytest.mark.parametrize(
    "case", ["several_inputs_and_outputs", "by_urn", "windowed_by_python", "windowed_by_cpp"]
)
def test_python_transforms_run_in_a_cpp_pipeline(run_case, python_service, case):
    assert_succeeds(run_case(case, python=python_service))


def test_a_transform_may_return_its_input(run_case, python_service):
    assert_succeeds(run_case("unchanged", python=python_service, transform="Identity"))


def test_python_is_asked_for_a_coder_where_it_would_pickle(run_case, python_service):
    assert_succeeds(run_case("unchanged", python=python_service, transform="Untyped"))


@pytest.mark.parametrize("runner", ["prism", "python_job_server"])
def test_two_languages_run_on_other_runners(run_case, python_service, runner, request):
    flags = {"job_endpoint": request.getfixturevalue(runner), "environment_type": "LOOPBACK"}

    assert_succeeds(run_case("several_inputs_and_outputs", python=python_service, **flags))


def test_the_program_of_a_cpp_service_is_staged_beside_the_callers(run_case, text_service, server):
    result = run_case(
        "another_cpp_program",
        cpp=text_service,
        transform="joist:example:split_words:v1",
        job_endpoint=server.endpoint,
    )

    assert_succeeds(result)


def test_one_pipeline_has_cpp_python_and_java_stages(run_case, python_service, java_service):
    assert_succeeds(run_case("three_languages", python=python_service, java=java_service))


@pytest.mark.full
def test_the_jars_of_a_java_service_are_staged(run_case, python_service, start_server, tmp_path):
    """This service runs no workers, so the job's are started from its files."""
    server = start_server("--without-docker")

    with other_runners.serve(java_service_command, tmp_path / "service.log") as service:
        flags = {"python": python_service, "java": service, "job_endpoint": server.endpoint}
        assert_succeeds(run_case("three_languages", **flags))


@pytest.mark.full
def test_a_java_source_is_found_by_its_urn(run_case, java_service):
    assert_succeeds(run_case("java_source", java=java_service, transform=java.GENERATE_SEQUENCE))


@pytest.mark.parametrize(
    ("case", "transform", "message"),
    [
        ("unchanged", "Missing", "could not expand it"),
        ("unchanged", "Refuses", "ValueError: no expansion today"),
        ("unchanged", "Lengths", "'beam:coder:varint:v1' cannot be read as 'beam:coder:string"),
        ("unchanged", "TwoOutputs", "no output 'output', only: lower, upper"),
        ("unchanged", "OddlyWindowed", "only global, fixed, sliding and session windows"),
        ("repriced", "PriceAsText", "field 'cents' is of type string, where int32 is needed"),
        ("repriced", "UntypedPrice", "a row has a field that C++ cannot read"),
        ("repriced", "Overpriced", f"field 'cents' holds {2**40}, which is no int32"),
    ],
)
def test_a_python_transform_that_does_not_fit_is_named(
    run_case, python_service, case, transform, message
):
    assert_fails(run_case(case, python=python_service, transform=transform), transform, message)


def test_a_failure_in_a_python_stage_comes_with_its_traceback(run_case, python_service):
    result = run_case("unchanged", python=python_service, transform="Fails")

    assert result.returncode == 1
    assert "Fails)/Expansion/Fails/FlatMap(fail)' failed after 4 attempts" in result.stderr
    assert 'python_transforms.py", line' in result.stderr
    assert "ValueError: no element today" in result.stderr


def test_a_urn_that_java_lacks_is_named(run_case, java_service):
    result = run_case("java_source", java=java_service, transform="test:missing")

    assert_fails(result, f"the expansion service at {java_service} could not", "test:missing")


def test_a_missing_schema_transform_is_named_with_those_there_are(run_case, text_service):
    result = run_case("another_cpp_program", cpp=text_service, transform="test:missing")

    assert_fails(result, "no schema transform 'test:missing', only: joist:example:count_words:v1")


def test_an_argument_that_the_published_schema_lacks_is_named(run_case, cpp_service):
    result = run_case("another_cpp_program", cpp=cpp_service, transform="test:names")

    assert_fails(result, "there is no field 'letters', only: names")


@pytest.mark.parametrize(("case", "flag"), [("by_urn", "python"), ("another_cpp_program", "cpp")])
def test_a_service_that_is_not_there_is_named(run_case, case, flag):
    endpoint = f"127.0.0.1:{other_runners.free_port()}"

    result = run_case(case, **{flag: endpoint})

    assert_fails(result, f"cannot reach the expansion service at {endpoint}")


def test_a_server_of_another_kind_is_named(run_case, server):
    result = run_case("by_urn", python=server.endpoint)

    assert_fails(result, f"{server.endpoint} is not an expansion service")


def test_a_service_that_never_answers_is_given_up(run_case):
    given_up = threading.Event()

    class Silent(beam_expansion_api_pb2_grpc.ExpansionServiceServicer):
        def Expand(self, request, context):  # noqa: N802
            given_up.wait()

    server = grpc.server(futures.ThreadPoolExecutor(1))
    beam_expansion_api_pb2_grpc.add_ExpansionServiceServicer_to_server(Silent(), server)
    endpoint = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        result = run_case("impatient", python=endpoint, transform="Identity")
    finally:
        server.stop(None)
        given_up.set()

    assert_fails(result, f"the expansion service at {endpoint} did not answer in 200 ms")
