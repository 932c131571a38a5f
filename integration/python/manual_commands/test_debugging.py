"""The commands of docs/debugging.md."""

import re
import resource
import subprocess

import pytest

from manual_commands.blocks import block_with, follows

BAD_AMOUNT = "not a number: '4x'"


@pytest.mark.parametrize("how", ["throw", "segfault"])
@follows(block_with("debugging.md", "addr2line"))
def test_an_address_in_a_report_leads_to_its_function(terminal, programs, how):
    program = programs / "failing_jobs"
    report = subprocess.run(
        [program, "--where=map", f"--how={how}"],
        cwd=terminal.directory,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    terminal.fill_in("PROGRAM", program)
    terminal.fill_in("0x1b2c3d", re.search(r"\[(0x[0-9a-f]+)\]", report.stderr)[1])

    assert "(anonymous namespace)::Misbehave" in terminal.run()


@follows(block_with("debugging.md", "gdb"))
def test_gdb_stops_a_saved_bundle_at_its_throw(terminal, programs, tmp_path):
    (tmp_path / "job").symlink_to(programs / "medians")
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "today").write_text("1,2,3,4x\n")
    terminal.variables["DEBUGINFOD_URLS"] = ""

    report = terminal.run("--output=medians", status=1)
    *_, saved = re.findall(r"to run it again: --replay_bundle \S+/(\S+)", report)
    terminal.fill_in("failed-Xq3k9Z.bundle", saved)
    terminal.fill_in("--args", "-ex backtrace -ex continue --args")
    replay = terminal.run()

    assert BAD_AMOUNT in report
    assert re.search(rf"(?s)SIGTRAP.*in ParseNumber.*{BAD_AMOUNT}", replay)
