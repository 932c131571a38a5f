"""Programs that serve on loopback until they are stopped."""

import contextlib
import re
import select
import subprocess
from collections.abc import Iterator
from pathlib import Path

from support import java

TIMEOUT_S = 30
GREETING = re.compile(r"Joist (?:expansion service|worker pool) listening on (\S+)\n")


def java_service_command(port: int) -> list[str]:
    return java.command("org.apache.beam.sdk.expansion.service.ExpansionService", str(port))


@contextlib.contextmanager
def joist_service(*command: str | Path) -> Iterator[str]:
    """Runs an expansion service or a worker pool, and gives its endpoint. It must stop cleanly."""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout is not None
            ready, _, _ = select.select([process.stdout], [], [], TIMEOUT_S)
            line = process.stdout.readline() if ready else ""
            greeting = GREETING.fullmatch(line)
            assert greeting, f"{command} printed {line!r} and not its endpoint"
            yield greeting[1]
            process.terminate()
            assert process.wait(TIMEOUT_S) == 0
        finally:
            process.kill()
