"""Compiles integration/java, and runs its classes and those of Beam's Java SDK."""

import functools
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from support.server import Server

ROOT = Path(__file__).resolve().parents[3]
PROJECT = ROOT / "integration" / "java"
OUTPUT = ROOT / "build" / "java-project"
JARS = ROOT / "build" / "java"  # From scripts/setup.d/java.

TIMEOUT_S = 150
GENERATE_SEQUENCE = "beam:external:java:generate_sequence:v1"

# Short runs spend most of their time in the optimizing compiler, unless it is off.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"]
ONLY_LOCALHOST = f"-Djdk.net.hosts.file={PROJECT / 'hosts'}"


def jars(group: str = "sdk") -> list[Path]:
    """Beam's SDK with its harness and expansion service; or, for "beam-tests", Beam's tests."""
    found = sorted((JARS / group).resolve().glob("*.jar"))
    assert found, f"there are no jars in {JARS / group}. Run: scripts/setup test"
    return found


@functools.cache
def classes() -> Path:
    """The directory of our own classes. Compiles them if a source has changed."""
    digest = hashlib.sha256()
    for source in [PROJECT / "pom.xml", *sorted(PROJECT.rglob("*.java"))]:
        digest.update(bytes(source) + source.read_bytes())
    stamp = OUTPUT / "sources.sha256"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        stamp.unlink(missing_ok=True)
        maven = ["mvn", "--batch-mode", "--quiet", "--offline", "compiler:compile"]
        environment = {**os.environ, "MAVEN_OPTS": " ".join(QUICK_JVM)}
        subprocess.run(maven, cwd=PROJECT, env=environment, check=True, timeout=TIMEOUT_S)
        stamp.write_text(digest.hexdigest())
    return OUTPUT / "classes"


def options() -> list[str]:
    """Those of every JVM. It can resolve only `localhost`."""
    return [*QUICK_JVM, f"-Djava.io.tmpdir={tempfile.gettempdir()}", ONLY_LOCALHOST]


def command(main_class: str, *arguments: str, more_jars: Sequence[Path] = ()) -> list[str]:
    """Runs a class with ours and the SDK's on the class path."""
    return [
        "java",
        *options(),
        "--class-path",
        os.pathsep.join(str(entry) for entry in [classes(), *jars(), *more_jars]),
        main_class,
        *arguments,
    ]


def run(main_class: str, *arguments: str) -> None:
    """Runs a class to its end, and raises unless it succeeds."""
    subprocess.run(
        command(main_class, *arguments), stdin=subprocess.DEVNULL, check=True, timeout=TIMEOUT_S
    )


def beam_flags(server: Server, environment: str = "LOOPBACK") -> list[str]:
    """The options that make a Beam Java pipeline run on `server`."""
    return [
        "--runner=PortableRunner",
        f"--jobEndpoint={server.endpoint}",
        f"--defaultEnvironmentType={environment}",
    ]
