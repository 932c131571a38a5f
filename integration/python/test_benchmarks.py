"""The programs that the benchmarks time give the right output."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).resolve().parents[1] / "bench" / "run.py"


@pytest.mark.parametrize("workload", ["wordcount", "sessions", "hot_items", "medians"])
def test_joist_agrees_with_the_floor(programs, tmp_path, workload):
    report = tmp_path / "report.json"
    systems = ["floor", "joist", "joist-durable"]
    flags = [f"--workloads={workload}", "--scale=0.01", f"--json={report}"]
    flags.append(f"--systems={','.join(systems)}")

    subprocess.run(
        [sys.executable, RUN, *flags], env={**os.environ, "JOIST_BIN": str(programs)}, check=True
    )

    results = json.loads(report.read_text())["results"]
    assert {result["system"]: result["ok"] for result in results} == dict.fromkeys(systems, True)


def test_the_durability_benchmarks_give_right_results_at_a_small_size(programs):
    driver = RUN.with_name("durability.py")
    command = [sys.executable, driver, "--scale=0.02", f"--programs={programs}"]

    printed = subprocess.check_output(command, text=True, timeout=300)

    assert printed.count("###") == 3


def test_the_overhead_benchmarks_give_right_results_at_a_small_size(programs):
    command = [sys.executable, RUN.with_name("overhead.py"), "--scale=0.004", "--repeat=1"]
    environment = {**os.environ, "JOIST_BIN": str(programs)}

    printed = subprocess.check_output(command, env=environment, text=True, timeout=300)

    assert printed.count("###") == 3
