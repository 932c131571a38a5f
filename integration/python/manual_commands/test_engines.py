"""The commands of docs/engines.md, on real clusters."""

import contextlib
import re
import shlex
import subprocess

import pytest

from manual_commands.blocks import block_with, follows
from support.cluster import QUICK_JVM
from support.durable_jobs import CppJobs, tally_result
from support.flink_cluster import JARS, FlinkCluster
from support.spark_cluster import SparkCluster
from support.words import LICENSE_COUNTS, read_shards

pytestmark = pytest.mark.full


@pytest.fixture
def start_cluster(terminal, tmp_path_factory):
    def start(kind):
        cluster = kind(tmp_path_factory.mktemp(kind.NAME))
        stack.callback(cluster.close)
        stack.callback(terminal.stop_servers)
        terminal.variables |= cluster.environment
        return cluster

    with contextlib.ExitStack() as stack:
        yield start


@follows(block_with("engines.md", "scripts/setup.d"))
def test_a_program_starts_a_flink_of_its_own(terminal, tmp_path):
    terminal.run_the_rest()

    assert read_shards(tmp_path / "tmp" / "counts") == LICENSE_COUNTS


@pytest.mark.timeout(600)
@follows(block_with("engines.md", "joist serve"))
def test_a_server_runs_jobs_on_its_cluster(terminal, start_cluster, programs, tmp_path):
    for kind, master, sign_of_a_job in [
        (FlinkCluster, "jobmanager.example:8081", "reached terminal state FINISHED"),
        (SparkCluster, "spark://master.example:7077", "Registered app"),
    ]:
        cluster = start_cluster(kind)
        terminal.fill_in(master, cluster.master)
        output = tmp_path / kind.NAME / "counts"
        command = [programs / "wordcount", f"--job_endpoint={terminal.start_joist()}"]
        command += [f"--input={tmp_path / 'LICENSE'}", f"--output={output}"]

        subprocess.run(command, check=True, timeout=170)

        cluster.await_master_log(sign_of_a_job)
        assert read_shards(output) == LICENSE_COUNTS


@pytest.mark.timeout(600)
@follows(block_with("engines.md", "flink stop"))
def test_a_job_goes_on_from_a_savepoint(
    terminal, on_path, start_cluster, start_server, programs, tmp_path
):
    cluster = start_cluster(FlinkCluster)
    cpp = CppJobs(programs, tmp_path)
    cpp.submit_held(start_server(*cluster.flags()).endpoint, "--parallelism=1")

    # The distribution that is installed lacks the script, which starts this class.
    host, port = cluster.master.split(":")
    (tmp_path / "config.yaml").write_text(f"rest.address: {host}\nrest.port: {port}\n")
    terminal.variables["FLINK_CONF_DIR"] = str(tmp_path)
    client = "org.apache.flink.client.cli.CliFrontend"
    on_path("flink", f'exec java {QUICK_JVM} -cp "{JARS}/*" {client} "$@"')
    terminal.fill_in("/shared", tmp_path)
    terminal.fill_in("FLINK_JOB_ID", cluster.running_job())
    savepoint = re.search(r"Path: (\S+)", terminal.run())[1]

    cpp.release()
    terminal.fill_in("./my_pipeline", shlex.join(cpp.command()))
    terminal.fill_in("HOST:PORT", cluster.master)
    terminal.fill_in("PATH", savepoint)
    terminal.run()

    assert cpp.written() == tally_result(100)
    assert sorted(map(int, cpp.values("made"))) == list(range(100))
