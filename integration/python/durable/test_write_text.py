"""What WriteText has synced by the time that each of its bundles can commit."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("job", ["batch", "tally"])
def test_shards_and_their_names_survive_a_loss_of_power(cpp, tmp_path, monkeypatch, job):
    trace = tmp_path / "calls"
    monkeypatch.setenv("CALL_TRACE", str(trace))

    assert cpp.run(f"--job={job}", f"--state_dir={tmp_path}/state").returncode == 0

    calls = [
        (call, *map(Path, paths)) for call, *paths in map(str.split, trace.read_text().splitlines())
    ]
    renames = {
        index: call[1:]
        for index, call in enumerate(calls)
        if call[0] == "rename" and call[2].is_relative_to(cpp.output)
    }
    shards = {path for path in cpp.output.rglob("*") if path.is_file()}
    assert {target for _, target in renames.values()} == shards != set()
    for index, (temporary, target) in renames.items():
        written = calls.index(("fsync", temporary))
        # The directories that the sink made, and the one that already was.
        above = [each for each in temporary.parents if each.is_relative_to(tmp_path)]
        assert all(("fsync", each) in calls[written:index] for each in above)
        assert ("fsync", target.parent) in calls[index:]
