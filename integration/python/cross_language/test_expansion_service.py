"""Python and Java pipelines that use C++ transforms."""

# Beam finds nullable fields only in the older spelling.
# ruff: noqa: UP045

import subprocess
from typing import Any, NamedTuple, Optional

import apache_beam as beam
import grpc
import numpy as np
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability import common_urns
from apache_beam.portability.api import (
    beam_artifact_api_pb2,
    beam_artifact_api_pb2_grpc,
    beam_runner_api_pb2,
)
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import window
from apache_beam.transforms.external import (
    ImplicitSchemaPayloadBuilder,
    SchemaAwareExternalTransform,
)

from cross_language.python_transforms import OddWindows, Sale
from support import java
from support.services import joist_service
from support.words import as_lines, count_words, random_text, read_shards

COUNT_WORDS = "joist:example:count_words:v1"
SPLIT_WORDS = "joist:example:split_words:v1"


class Line(NamedTuple):
    number: int
    text: Optional[str]


beam.coders.registry.register_coder(Line, beam.coders.RowCoder)


def check_word_count(pipeline, service):
    text = random_text(seed=1, lines=200)
    lines = [Line(*numbered) for numbered in enumerate(text.split("\n"))]
    rows = pipeline | beam.Create(lines).with_output_types(Line)
    counts = rows | SchemaAwareExternalTransform(COUNT_WORDS, service)
    pairs = counts | beam.Map(lambda row: (row.word, row.occurrences))
    assert_that(pairs, equal_to(list(count_words(text).items())))


def test_python_sends_rows_to_cpp_whose_program_it_has_staged(options, programs):
    pipeline = beam.Pipeline(options=options())
    with joist_service(programs / "text_service", "--listen=127.0.0.1:0") as service:
        check_word_count(pipeline, service)

    assert pipeline.run().wait_until_finish() == "DONE"


def test_java_sends_rows_to_cpp_and_gets_rows_back(server, text_service, tmp_path):
    text = random_text(seed=2, lines=200).replace("\r", " ")
    (tmp_path / "input").write_text(text)
    (tmp_path / "output").mkdir()

    java.run(
        "joist.crosslanguage.CppWordCount",
        text_service,
        str(tmp_path / "input"),
        str(tmp_path / "output" / "counts"),
        *java.beam_flags(server),
    )

    assert read_shards(tmp_path / "output" / "counts") == as_lines(count_words(text))


@pytest.mark.parametrize(
    ("runner", "environment"),
    [("prism", "PROCESS"), pytest.param("python_job_server", "LOOPBACK", marks=pytest.mark.full)],
)
def test_python_uses_cpp_on_other_runners(programs, runner, environment, request):
    flags = ["--runner=PortableRunner", f"--job_endpoint={request.getfixturevalue(runner)}"]
    flags += ["--environment_type=LOOPBACK", "--experiments=disable_logging_submission_environment"]
    command = [programs / "text_service", "--listen=127.0.0.1:0"]

    with (
        joist_service(*command, f"--environment_type={environment}") as service,
        beam.Pipeline(options=PipelineOptions(flags)) as pipeline,
    ):
        check_word_count(pipeline, service)


def test_discovery_describes_each_transform(cpp_service):
    found = {each.identifier: each for each in SchemaAwareExternalTransform.discover(cpp_service)}

    split, names = found["test:split_by_price"], found["test:names"]
    assert split.description == "Separates cheap sales from dear ones."
    assert split.configuration_schema.__annotations__ == {"surcharge": np.int32}
    assert (list(split.inputs), list(split.outputs)) == (["sales", "limit"], ["cheap", "dear"])
    assert (list(names.inputs), list(names.outputs)) == ([], ["output"])
    assert found["test:sum_per_key"].configuration_schema._fields == ()


@pytest.mark.parametrize("discover", [False, True])
def test_several_inputs_and_outputs_keep_their_tags_and_windows(options, cpp_service, discover):
    def windowed(label, elements, element_type):
        stamp = beam.MapTuple(window.TimestampedValue).with_output_types(element_type)
        return (
            pipeline
            | label >> beam.Create(elements)
            | f"Stamp{label}" >> stamp
            | f"Window{label}" >> beam.WindowInto(window.FixedWindows(10, offset=1))
        )

    sales = [(Sale("SPRING", 250, 0.5, "tea"), 1), (Sale(None, 250, 0.5, "jam"), 11)]
    with beam.Pipeline(options=options()) as pipeline:
        inputs = {
            "sales": windowed("Sales", sales, Sale),
            "limit": windowed("Limits", [(255, 10), (254, 20)], int),
        }
        split = inputs | SchemaAwareExternalTransform(
            "test:split_by_price", cpp_service, rearrange_based_on_discovery=discover, surcharge=5
        )
        assert_that(split["cheap"] | beam.Map(tuple), equal_to([("tea", 255, "SPRING")]), "Cheap")
        assert_that(split["dear"], equal_to(["jam"]), "Dear")


def test_plain_urns_are_served_and_one_pipeline_may_use_several(options, cpp_service, text_service):
    def cpp(urn, service, **configuration):
        payload = ImplicitSchemaPayloadBuilder(configuration) if configuration else None
        return beam.ExternalTransform(urn, payload, service)

    with beam.Pipeline(options=options()) as pipeline:
        texts = pipeline | cpp("test:names", cpp_service, names=["a1b", "a2"])
        words = texts | cpp(SPLIT_WORDS, text_service, letters="a-z")
        pairs = words | beam.Map(lambda word: (word, 7)).with_output_types(tuple[str, int])
        numbered = pairs | cpp("test:number_per_key", cpp_service)
        assert_that(numbered, equal_to([("a", 1), ("a", 2), ("b", 1)]))


def test_cpp_groups_in_the_callers_sessions(options, cpp_service):
    with beam.Pipeline(options=options()) as pipeline:
        stamp = beam.Map(lambda time: window.TimestampedValue(("key", time), time))
        pairs = pipeline | beam.Create([1, 2, 10]) | stamp.with_output_types(tuple[str, int])
        sessions = pairs | beam.WindowInto(window.Sessions(3))
        sums = sessions | SchemaAwareExternalTransform("test:sum_per_key", cpp_service)
        assert_that(sums, equal_to([("key", 3), ("key", 10)]))


def test_a_served_transform_may_use_another_service(options, cpp_service, text_service):
    delegate = SchemaAwareExternalTransform(
        "test:delegate", cpp_service, service=text_service, wanted=SPLIT_WORDS
    )

    with beam.Pipeline(options=options()) as pipeline:
        words = pipeline | beam.Create(["to be"]) | delegate
        assert_that(words, equal_to(["to", "be"]))


@pytest.mark.parametrize(
    ("identifier", "configuration", "message"),
    [
        ("test:missing", {}, "this service has only [test:delegate, test:names, "),
        ("test:names", {"name": ["a"]}, "there is no field 'name', only: names"),
        ("test:names", {"names": [1]}, "field 'names' is of type int64, where string is needed"),
        ("test:split_by_price", {}, "field 'surcharge' is needed"),
        ("test:split_by_price", {"surcharge": 2**31}, "holds 2147483648, which is no int32"),
        ("test:split_by_price", {"surcharge": -1}, "the surcharge cannot be negative"),
        ("test:sum_per_key", {}, "takes the inputs [input], and was given [limit, sales]"),
    ],
)
def test_a_failed_expansion_says_why(options, cpp_service, identifier, configuration, message):
    pipeline = beam.Pipeline(options=options())
    inputs = {
        "sales": pipeline | "Sales" >> beam.Create([]).with_output_types(Sale),
        "limit": pipeline | "Limit" >> beam.Create([1]),
    }

    with pytest.raises(RuntimeError) as failure:
        _ = inputs | SchemaAwareExternalTransform(identifier, cpp_service, **configuration)

    assert f"as the C++ transform '{identifier}'" in str(failure.value)
    assert message in str(failure.value)


@pytest.mark.parametrize(
    ("element_type", "windows", "message"),
    [
        (Any, window.GlobalWindows(), "'beam:coder:pickled_python:v1' cannot be read as"),
        (Sale, window.GlobalWindows(), "field 'text' is needed, and those given are: coupon, "),
        (Line, OddWindows(), "only global, fixed, sliding and session windows"),
    ],
)
def test_an_input_that_cpp_cannot_read_is_refused(
    options, text_service, element_type, windows, message
):
    pipeline = beam.Pipeline(options=options())
    rows = pipeline | beam.Create([]).with_output_types(element_type) | beam.WindowInto(windows)

    with pytest.raises(RuntimeError, match="C\\+\\+ cannot read its input 'input'") as failure:
        _ = rows | SchemaAwareExternalTransform(COUNT_WORDS, text_service)

    assert message in str(failure.value)


def test_the_service_gives_out_no_file_but_its_program(text_service, tmp_path):
    (tmp_path / "other").write_text("not for callers")
    payload = beam_runner_api_pb2.ArtifactFilePayload(path=str(tmp_path / "other"))
    artifact = beam_runner_api_pb2.ArtifactInformation(
        type_urn=common_urns.artifact_types.FILE.urn, type_payload=payload.SerializeToString()
    )

    with grpc.insecure_channel(text_service) as channel:
        stub = beam_artifact_api_pb2_grpc.ArtifactRetrievalServiceStub(channel)
        with pytest.raises(grpc.RpcError) as failure:
            list(stub.GetArtifact(beam_artifact_api_pb2.GetArtifactRequest(artifact=artifact)))

    assert failure.value.code() == grpc.StatusCode.NOT_FOUND


def test_an_address_that_cannot_be_served_is_named(programs, text_service):
    for address, message in [(text_service, "the port is in use"), ("8097", "give HOST:PORT")]:
        command = [programs / "text_service", f"--listen={address}"]

        result = subprocess.run(command, capture_output=True, text=True, timeout=30)

        assert result.returncode == 1
        assert address in result.stderr
        assert message in result.stderr
