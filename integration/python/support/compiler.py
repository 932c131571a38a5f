"""Checks C++ against the SDK's public headers, without making code."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PUBLIC_LAYERS = ["model", "sdkharness", "sdk-cpp", "sdk-cpp/kafka"]


def check_syntax(
    source: Path, *flags: str, compiler: str = "c++"
) -> subprocess.CompletedProcess[str]:
    includes = [f"-I{ROOT / layer / 'include'}" for layer in PUBLIC_LAYERS]
    return subprocess.run(
        [compiler, "-std=c++20", "-fsyntax-only", *includes, *flags, source],
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        text=True,
        timeout=600,
    )
