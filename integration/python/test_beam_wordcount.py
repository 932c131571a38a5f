"""Beam's own wordcount example, unchanged."""

import subprocess
import sys

from support.jobs import job_ids
from support.words import random_text, read_shards

BEAMS_OWN_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"


def run_example(text_file, directory, flags):
    directory.mkdir()
    files = [f"--input={text_file}", f"--output={directory / 'counts'}"]
    example = [sys.executable, "-m", "apache_beam.examples.wordcount"]
    subprocess.run([*example, *files, *flags], check=True)
    return read_shards(directory / "counts")


def test_it_gives_the_same_output_as_on_beams_own_runner(server, tmp_path):
    text_file = tmp_path / "input.txt"
    text_file.write_text(random_text(seed=2, lines=5000))
    earlier_jobs = job_ids(server.endpoint)
    flags = [
        "--runner=PortableRunner",
        f"--job_endpoint={server.endpoint}",
        "--environment_type=LOOPBACK",
    ]

    on_joist = run_example(text_file, tmp_path / "joist", flags)

    assert len(job_ids(server.endpoint) - earlier_jobs) == 1
    assert len(on_joist) > 1000
    assert on_joist == run_example(text_file, tmp_path / "beam", [BEAMS_OWN_RUNNER])
