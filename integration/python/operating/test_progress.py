"""What a C++ program shows while it waits for its job, and how Ctrl-C ends it."""

import contextlib
import os
import re
import signal
import subprocess

import pytest

RUNNING = r"\[\d+/\d+\] running .*: .*GenerateSequence"


@pytest.fixture
def start(programs, tmp_path):
    """Starts a job that would take hours."""
    started = []

    def run(*launcher, variables, **streams):
        (tmp_path / "files").mkdir()
        flags = ["--trials=2000000000", "--output", tmp_path / "files" / "report"]
        environment = os.environ | {"TMPDIR": str(tmp_path / "files")} | variables
        command = [*launcher, programs / "monte_carlo", *flags, "--parallelism=1"]
        started.append(subprocess.Popen(command, env=environment, **streams))
        return started[-1]

    yield run
    for program in started:
        program.kill()
        program.wait()


def test_a_terminal_shows_the_stages_until_ctrl_c(start, tmp_path):
    keyboard, terminal = os.openpty()
    variables = {"TERM": "xterm", "JOIST_PROGRESS_SECONDS": ""}
    program = start("setsid", "--ctty", variables=variables, stdin=terminal, stderr=terminal)
    os.close(terminal)

    screen = ""
    while not re.search(RUNNING, screen):
        screen += os.read(keyboard, 4096).decode()
    os.write(keyboard, b"\x03")
    with contextlib.suppress(OSError):  # That is how a terminal says that it has closed.
        while more := os.read(keyboard, 4096):
            screen += more.decode()
    os.close(keyboard)

    assert program.wait() == 1
    assert "[1/" in screen
    assert screen.endswith("\x1b[Jmonte_carlo: the job was cancelled\r\n")
    assert list((tmp_path / "files").iterdir()) == []


def test_a_pipe_gets_plain_lines(start):
    program = start(variables={"JOIST_PROGRESS_SECONDS": "0.05"}, stderr=subprocess.PIPE, text=True)

    text = ""
    while not re.search(RUNNING, text):
        text += program.stderr.readline() or pytest.fail(f"it ended after {text}")
    program.send_signal(signal.SIGINT)
    *lines, last = (text + program.stderr.read()).splitlines()

    assert last == "monte_carlo: the job was cancelled"
    assert all(re.fullmatch(r"\[\d+/\d+\] [ -~]+", line) for line in lines)
