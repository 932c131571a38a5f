"""A real `joist serve` process."""

import contextlib
import functools
import re
import select
import subprocess
from collections.abc import Sequence
from pathlib import Path

START_TIMEOUT_S = 30
STOP_TIMEOUT_S = 30
GREETING = re.compile(r"Joist job server listening on (\S+:\d+)\n")
WEB_GREETING = "Its web page is at "


class Server:
    """Serves on `port`, or on a free one. Its log and its temporary files go into `directory`."""

    def __init__(
        self, program: Path, directory: Path, flags: Sequence[str] = (), port: int = 0
    ) -> None:
        self.temp_dir = directory / "temp"
        self.temp_dir.mkdir()
        self._log_path = directory / "server.log"
        command = [str(program), "serve", f"--port={port}", f"--temp-dir={self.temp_dir}", *flags]
        if not any(flag.startswith("--http-port") for flag in flags):
            command.append("--no-http")
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.endpoint = self._await_endpoint()

    def _await_endpoint(self) -> str:
        assert self.process.stdout is not None
        ready, _, _ = select.select([self.process.stdout], [], [], START_TIMEOUT_S)
        line = self.process.stdout.readline() if ready else ""
        if greeting := GREETING.fullmatch(line):
            return greeting[1]
        self.stop()
        raise RuntimeError(f"joist serve printed {line!r} and not its endpoint:\n{self.log()}")

    @functools.cached_property
    def web_page(self) -> str:
        """The address of a server that was given --http-port."""
        assert self.process.stdout is not None
        return str(self.process.stdout.readline()).removeprefix(WEB_GREETING).strip()

    def beam_flags(self) -> list[str]:
        """The options that make a Beam Python pipeline run here, with workers in the client."""
        return [
            "--runner=PortableRunner",
            f"--job_endpoint={self.endpoint}",
            "--environment_type=LOOPBACK",
            "--experiments=disable_logging_submission_environment",  # Saves a `pip freeze`.
        ]

    def log(self) -> str:
        """What the server has written to its standard error."""
        return self._log_path.read_text(errors="replace")

    def stop(self) -> int:
        """Asks the server to shut down, kills it if it does not, and returns its exit status."""
        self.process.terminate()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_TIMEOUT_S)
        finally:
            self.process.kill()  # Also if the test's own timeout ends the wait.
        assert self.process.stdout is not None
        self.process.stdout.close()
        return self.process.wait()
