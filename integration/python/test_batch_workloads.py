"""The batch benchmarks' C++ pipelines, at sizes that are small, but large for their memory."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import batch_workloads as workloads
from support.batch_jobs import BatchJob
from support.batch_workloads import Table

DRIVER = Path(__file__).resolve().parents[1] / "bench" / "batch.py"
MEMORY_BYTES = 1 << 20


@pytest.fixture
def run(programs, server, tmp_path):
    """Runs a workload to its end, checks its output, and returns the job."""

    def run_and_verify(workload, *flags):
        job = BatchJob(programs, server.endpoint, tmp_path, workload, *flags)
        job.verify()
        return job

    return run_and_verify


def test_the_flumejava_example_takes_two_rounds_and_each_level_moves_less(run, tmp_path):
    workload = workloads.flume(tmp_path, lines=20_000)
    input_bytes = sum(path.stat().st_size for path in tmp_path.glob("input*"))

    off, fusion, full = jobs = [
        run(workload, f"--optimizer={level}", f"--memory={MEMORY_BYTES}")
        for level in ("off", "fusion", "full")
    ]

    count, join = full.plan()["rounds"]
    assert len(count["input_channels"]) == 1
    assert len(join["input_channels"]) == 4
    assert len(join["pass_through_channels"]) == 1  # The first output.
    assert [job.file_bytes() for job in jobs] == [input_bytes] * 3
    assert off.total("input_bytes") > fusion.total("input_bytes") > full.total("input_bytes")
    assert off.shuffled_bytes() > full.shuffled_bytes()  # The count is combined first.
    assert full.total("input_bytes") < 1.01 * full.shuffled_bytes()
    assert full.spilled_bytes() > 0


@pytest.mark.parametrize(
    "workload",
    [
        pytest.param(workloads.group(Table(100_000, keys=10_000)), id="many keys"),
        pytest.param(workloads.group(Table(100_000, keys=1), passes=2), id="one key, read twice"),
        pytest.param(workloads.group(Table(3, keys=2, value_words=700_000)), id="large elements"),
        pytest.param(workloads.side_iterable(100_000), id="iterable side input"),
        pytest.param(workloads.side_map(100_000, stride=97), id="map side input"),
    ],
)
def test_ten_times_more_data_than_memory_spills_and_comes_out_exact(run, workload):
    job = run(workload, f"--memory={MEMORY_BYTES}")

    assert job.spilled_bytes() > 8 * MEMORY_BYTES


@pytest.mark.parametrize("form", ["restriction", "elements"])
@pytest.mark.parametrize("failure", ["", "throw", "crash"])
def test_a_split_loses_and_doubles_nothing_even_if_the_bundle_then_fails(
    run, tmp_path, form, failure
):
    flags = [f"--trap_directory={tmp_path}", *([f"--trap_failure={failure}"] if failure else [])]

    job = run(workloads.slow(form, work_micros=0), *flags)

    splits = job.by_stage("splits")
    (slow_stage,) = (s["name"] for s in job.plan()["stages"] if "ParDo(Work)" in s["transforms"])
    assert splits[slow_stage] > 0
    assert job.by_stage("failed_attempts")[slow_stage] == (1 if failure else 0)


@pytest.mark.parametrize("form", ["restriction", "elements"])
def test_without_rebalancing_a_slow_input_stays_one_bundle(run, form):
    job = run(workloads.slow(form, work_micros=2_500), "--rebalance=false")

    (slow_stage,) = (s["name"] for s in job.plan()["stages"] if "ParDo(Work)" in s["transforms"])
    assert job.by_stage("bundles")[slow_stage] == 1
    assert job.total("splits") == 0


def test_the_driver_runs_every_benchmark(programs):
    command = [sys.executable, DRIVER, "--scale=0.002", "--repeat=1", f"--programs={programs}"]

    tables = subprocess.check_output(command, text=True)

    assert [line for line in tables.splitlines() if line.startswith("#")] == [
        "### optimizer",
        "### memory",
        "### rebalancing",
    ]
