"""Builds and runs the tests in integration/go."""

import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
MODULE = ROOT / "integration" / "go"
GO = ROOT / "build" / "go"  # From scripts/setup.d/go.
TIMEOUT_S = 150

# Each DoFn that these register instantiates hundreds of generic functions, slow to optimize.
UNOPTIMIZED = ["./..."] + [
    f"github.com/apache/beam/sdks/v2/go/pkg/beam/{package}"
    for package in (
        *("io/fileio", "io/textio", "testing/passert"),
        *("transforms/filter", "transforms/periodic", "transforms/stats", "transforms/wait"),
    )
]


def go(*arguments: str | Path) -> str:
    command = [GO, *arguments]
    return subprocess.run(command, cwd=MODULE, stdout=subprocess.PIPE, text=True, check=True).stdout


def build_tests(package: str, program: Path, *flags: str) -> Path:
    quickly = [f"-gcflags={pattern}=-N -l -dwarf=false" for pattern in UNOPTIMIZED]
    go("test", "-c", "-vet=off", "-o", program, *quickly, *flags, f"./{package}")
    return program


def names_of_tests(files: Iterable[Path]) -> list[str]:
    text = "".join(file.read_text() for file in sorted(files))
    return re.findall(r"^func (Test\w+)\(\w+ \*testing\.T\)", text, re.MULTILINE)


def run_test(program: Path, name: str, endpoint: str, flags: Sequence[str]) -> None:
    """Fails unless the test ran and passed."""
    command = [str(program), "-test.v", f"-test.run=^{name}$", f"--endpoint={endpoint}", *flags]
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT_S
    )
    assert f"--- PASS: {name} " in result.stdout, result.stdout
