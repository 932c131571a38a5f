"""Runs shell commands one after another, as someone would type them."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from support.other_runners import serve

TIMEOUT_S = 170
JOIST_PORT = 8099
COMMENT = re.compile(r"(^| +)#.*")


def split_commands(script: str) -> list[str]:
    """Without comments. A command goes on after a backslash, or in single quotes."""
    commands: list[str] = []
    for line in script.replace("\\\n", "").splitlines():
        if commands and commands[-1].count("'") % 2 == 1:
            commands[-1] += f"\n{line}"
        elif command := COMMENT.sub("", line):
            commands.append(command)
    return commands


class Terminal:
    """Each call of `run` or `start` takes the next command."""

    def __init__(self, commands: Sequence[str], directory: Path) -> None:
        self.commands = list(commands)  # Those that are still to run.
        self.directory = directory
        self.variables: dict[str, str] = {}
        self.timeout_s = TIMEOUT_S
        self.prefix: Sequence[str] = ()  # Makes a command run on another host.
        self._logs = directory
        self._servers = contextlib.ExitStack()

    def fill_in(self, placeholder: str, value: object) -> None:
        assert any(placeholder in each for each in self.commands), f"no {placeholder} is left"
        self.commands = [each.replace(placeholder, str(value)) for each in self.commands]

    def run(self, *more_flags: str, status: int = 0) -> str:
        """Returns all that it printed."""
        command = self.commands.pop(0)
        with subprocess.Popen(
            self._in_shell(command, more_flags),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as shell:
            try:
                printed, _ = shell.communicate(timeout=self.timeout_s)
            finally:
                if shell.returncode is None:
                    os.killpg(shell.pid, signal.SIGKILL)
        assert shell.returncode == status, f"{command}\n{printed}"
        return printed

    def run_the_rest(self, *more_flags: str) -> list[str]:
        return [self.run(*more_flags) for _ in range(len(self.commands))]

    def start(self, port: int, *more_flags: str) -> str:
        """Starts a server, and returns its endpoint. From here on, a free port replaces `port`."""

        def command_for(free_port: int) -> list[str]:
            program = self.commands[0].removesuffix("&")
            self.commands[0] = f"exec env {program} {shlex.join(more_flags)}"
            self.commands = [re.sub(rf"\b{port}\b", str(free_port), each) for each in self.commands]
            return self._in_shell(self.commands.pop(0), ())

        log = self._logs / f"server-{len(self.commands)}.log"
        return self._servers.enter_context(serve(command_for, log))

    def start_joist(self) -> str:
        endpoint = self.start(JOIST_PORT, f"--port={JOIST_PORT}", "--http-port=0")
        self.variables["JOIST_JOB_ENDPOINT"] = endpoint
        return endpoint

    def stop_servers(self) -> None:
        self._servers.close()

    def _in_shell(self, command: str, more_flags: Sequence[str]) -> list[str]:
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        place = ["env", f"--chdir={self.directory}", *variables]
        shell = ["bash", "-o", "pipefail", "-c", f"{command} {shlex.join(more_flags)}"]
        return [*self.prefix, *place, *shell]
