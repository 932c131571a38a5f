"""A client of a server's Job API."""

import grpc
from apache_beam.coders import VarIntCoder
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as stubs

TIMEOUT_S = 120


def job_states(endpoint: str) -> dict[str, str]:
    """By id, in the order in which the jobs started."""
    with grpc.insecure_channel(endpoint) as channel:
        jobs = stubs.JobServiceStub(channel).GetJobs(api.GetJobsRequest(), timeout=TIMEOUT_S)
    return {job.job_id: api.JobState.Enum.Name(job.state) for job in jobs.job_info}


def job_ids(endpoint: str) -> set[str]:
    return set(job_states(endpoint))


def cancel(endpoint: str, job_id: str) -> None:
    with grpc.insecure_channel(endpoint) as channel:
        stubs.JobServiceStub(channel).Cancel(api.CancelJobRequest(job_id=job_id), timeout=TIMEOUT_S)


def drain(endpoint: str, job_id: str) -> str:
    """Returns the job's state, without waiting for its end."""
    with grpc.insecure_channel(endpoint) as channel:
        request = api.DrainJobRequest(job_id=job_id)
        reply = stubs.JobServiceStub(channel).Drain(request, timeout=TIMEOUT_S)
    return str(api.JobState.Enum.Name(reply.state))


def committed_count(endpoint: str, job_id: str, name: str) -> int:
    """The total of the user's counters of this name."""
    with grpc.insecure_channel(endpoint) as channel:
        request = api.GetJobMetricsRequest(job_id=job_id)
        reply = stubs.JobServiceStub(channel).GetJobMetrics(request, timeout=TIMEOUT_S)
    counters = [info for info in reply.metrics.committed if info.labels.get("NAME") == name]
    return sum(VarIntCoder().decode(info.payload) for info in counters)


class FinishedJob:
    """Waits for a job to end, and keeps its last state and its messages."""

    def __init__(self, endpoint: str, job_id: str, timeout_s: float = TIMEOUT_S) -> None:
        with grpc.insecure_channel(endpoint) as channel:
            request = api.JobMessagesRequest(job_id=job_id)
            stream = stubs.JobServiceStub(channel).GetMessageStream(request, timeout=timeout_s)
            events = list(stream)
        states = [event.state_response for event in events if event.HasField("state_response")]
        messages = [event.message_response for event in events]

        def texts(importance: int) -> list[str]:
            return [each.message_text for each in messages if each.importance == importance]

        self.state: str = api.JobState.Enum.Name(states[-1].state)
        self.messages: list[str] = [each.message_text for each in messages if each.message_text]
        self.warnings = texts(api.JobMessage.JOB_MESSAGE_WARNING)
        self.errors = texts(api.JobMessage.JOB_MESSAGE_ERROR)
