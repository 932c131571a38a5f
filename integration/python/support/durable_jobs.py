"""The jobs of integration/cpp/durable_jobs, and what they must give."""

import subprocess
from pathlib import Path

from support.jobs import TIMEOUT_S
from support.waiting import wait_until

KEYS = 7
GROUPS = 200


def tally_result(count: int, updated_at: int | None = None) -> list[str]:
    """The numbers from `updated_at` on went to the second build, and count twice."""

    def weighed(number: int) -> int:
        return number if updated_at is None or number < updated_at else 2 * number

    totals = [f"key {key}: {sum(map(weighed, range(key, count, KEYS)))}" for key in range(KEYS)]
    return sorted(totals + [f"number {number} of {KEYS} keys" for number in range(count)])


def group_sums(count: int) -> list[str]:
    return sorted(f"group {key}: {sum(range(key, count, GROUPS))}" for key in range(GROUPS))


class Workbench:
    """The files through which a test watches a job and holds it, in the job's working directory."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.trace = directory / "trace"
        self.gate = directory / "gate"
        self.output = directory / "output"
        self.trace.touch()

    def steps(self) -> list[tuple[str, str]]:
        """In order, with any repeats."""
        whole_lines = self.trace.read_text().split("\n")[:-1]
        return [(step, value) for step, _, value in (line.partition(" ") for line in whole_lines)]

    def values(self, step: str) -> list[str]:
        return [value for each, value in self.steps() if each == step]

    def progress(self) -> int:
        return len(set(self.steps()))

    def hold_at(self, number: int) -> None:
        draft = self.gate.with_suffix(".new")
        draft.write_text(str(number))
        draft.replace(self.gate)

    def release(self) -> None:
        self.gate.unlink()

    def await_seen(self, count: int) -> None:
        """All that leads up to `See` is then durable for the first `count` numbers."""
        wait_until(lambda: len(set(self.values("seen"))) >= count, f"{count} numbers to be seen")

    def remade_after_seen(self) -> set[str]:
        """The numbers whose bundle ran again although its output was durable."""
        seen: set[str] = set()
        remade = set()
        for step, value in self.steps():
            if step == "seen":
                seen.add(value)
            elif step == "made" and value in seen:
                remade.add(value)
        return remade

    def written(self) -> list[str]:
        """The sorted lines of the tally job's files, beside which there must be nothing else."""
        paths = list(self.output.iterdir())
        assert all(path.name.startswith("part-") for path in paths), paths
        return sorted(line for path in paths for line in path.read_text().splitlines())


class CppJobs(Workbench):
    def __init__(self, programs: Path, directory: Path) -> None:
        super().__init__(directory)
        self._programs = programs
        self._started: list[subprocess.Popen[str]] = []

    def command(self, revision: int = 1) -> list[str]:
        files = [f"--trace={self.trace}", f"--gate={self.gate}", f"--output={self.output}"]
        return [str(self._programs / f"durable_jobs_{revision}"), *files]

    def start(self, *flags: str, revision: int = 1) -> subprocess.Popen[str]:
        command = [*self.command(revision), *flags]
        pipe = subprocess.PIPE
        self._started.append(
            subprocess.Popen(command, cwd=self.directory, stdout=pipe, stderr=pipe, text=True)
        )
        return self._started[-1]

    def run(self, *flags: str, revision: int = 1) -> subprocess.CompletedProcess[str]:
        process = self.start(*flags, revision=revision)
        output, errors = process.communicate(timeout=TIMEOUT_S)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def submit(self, endpoint: str, *flags: str, revision: int = 1) -> str:
        """Returns the id of a job that runs on without its client."""
        result = self.run(f"--job_endpoint={endpoint}", "--detach", *flags, revision=revision)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def submit_held(self, endpoint: str, *flags: str) -> str:
        """A tally job of the first build, once it has got through 40 of its 100 numbers."""
        self.hold_at(40)
        job = self.submit(endpoint, *flags)
        self.await_seen(40)
        return job

    def close(self) -> None:
        for process in self._started:
            with process:
                process.kill()
