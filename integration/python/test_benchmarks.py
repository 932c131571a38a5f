"""The examples that the benchmarks time give the same output as the hand-written floor."""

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
    flags = [f"--workloads={workload}", "--systems=joist", "--scale=0.01", f"--json={report}"]

    subprocess.run(
        [sys.executable, RUN, *flags], env={**os.environ, "JOIST_BIN": str(programs)}, check=True
    )

    results = json.loads(report.read_text())["results"]
    assert {result["system"]: result["ok"] for result in results} == {"floor": True, "joist": True}
