"""Beam's TypeScript SDK on `joist serve`. The cases are in integration/typescript."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.jobs import TIMEOUT_S

PROJECT = Path(__file__).resolve().parents[1] / "typescript"
PACKAGES = PROJECT / "node_modules"  # From scripts/setup.d/typescript.
CASES = re.findall(r"^export async function (\w+)", (PROJECT / "cases.ts").read_text(), re.M)


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    directory = tmp_path_factory.mktemp("typescript")
    subprocess.run([PACKAGES / ".bin/tsc", "-p", PROJECT, "--outDir", directory], check=True)
    return directory


@pytest.mark.parametrize("case", CASES)
def test_a_pipeline(compiled, server, case):
    result = subprocess.run(
        ["node", compiled / "main.js", server.endpoint, case],
        env={**os.environ, "NODE_PATH": str(PACKAGES)},
        stdout=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT_S,
    )

    assert f"{case} passed" in result.stdout.splitlines()
