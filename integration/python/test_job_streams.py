"""How the Job API's state stream and message stream end."""

import asyncio

import grpc
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs

from support.client import JOB_SERVICE, pipeline_in, refused
from support.jobs import TIMEOUT_S

State = api.JobState
GET_STATE_STREAM = f"/{JOB_SERVICE}/GetStateStream"


async def count_late_state_streams(endpoint, job_id, gate):
    """How many outlast the message stream. There are many, so that a late one is likely."""
    async with grpc.aio.insecure_channel(endpoint) as channel:
        service = stubs.JobServiceStub(channel)
        messages = service.GetMessageStream(api.JobMessagesRequest(job_id=job_id))
        await messages.read()
        streams = [service.GetStateStream(api.GetJobStateRequest(job_id=job_id)) for _ in range(30)]
        for stream in streams:
            assert (await stream.read()).state == State.RUNNING
        final_reads = asyncio.gather(*(stream.read() for stream in streams))

        gate.touch()
        while await messages.read() != grpc.aio.EOF:
            pass

        late = sum(not stream.done() for stream in streams)
        assert {event.state for event in await final_reads} == {State.FAILED}
        return late


def test_state_streams_end_before_the_message_stream(client, script, tmp_path):
    """Beam's Python client can hang as it exits if they end later."""
    gate = tmp_path / "gate"
    pipeline = pipeline_in(script(f"echo waiting; until [ -e {gate} ]; do sleep 0.05; done; false"))
    for _ in range(5):
        gate.unlink(missing_ok=True)
        job_id = client.submit(pipeline)
        assert client.await_worker_output(job_id) == "waiting"
        assert State.RUNNING in client.states(job_id)
        counting = count_late_state_streams(client.server.endpoint, job_id, gate)

        assert asyncio.run(asyncio.wait_for(counting, TIMEOUT_S)) == 0


def test_a_stalled_state_stream_does_not_withhold_the_final_message(client, script):
    job_id = client.submit(pipeline_in(script("exec sleep 600")))
    no_room = [("grpc.http2.lookahead_bytes", 1), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(client.server.endpoint, no_room) as channel:
        request = api.GetJobStateRequest(job_id=job_id)
        stalled = stubs.JobServiceStub(channel).GetStateStream(request, timeout=TIMEOUT_S)
        stalled.initial_metadata()  # The server has begun to write.

        client.cancel(job_id)

        assert list(client.events(job_id))[-1].state_response.state == State.CANCELLED
        assert list(stalled)[-1].state == State.CANCELLED


def test_a_state_stream_without_a_readable_request_is_refused(client):
    with refused(grpc.StatusCode.INVALID_ARGUMENT, "GetJobStateRequest"):
        next(client.channel.stream_stream(GET_STATE_STREAM)(iter([]), timeout=TIMEOUT_S))
    with refused(grpc.StatusCode.INVALID_ARGUMENT, "GetJobStateRequest"):
        next(client.channel.unary_stream(GET_STATE_STREAM)(b"\xff", timeout=TIMEOUT_S))
