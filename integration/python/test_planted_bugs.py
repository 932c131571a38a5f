"""The conformance kit finds the bugs in integration/conformance/planted_bugs."""

import pytest

from support.conformance import conform
from support.server import Server


@pytest.mark.parametrize(
    ("bug", "finder", "bystander"),
    [
        ("drops_late_panes", "when/late/can_be_the_first_pane", "when/count/repeatedly"),
        ("fires_timers_early", "timers/watermark/is_waited_for", "timers/order/by_time"),
        ("commits_failed_attempts", "retry/discards/claimed_positions", "what/group/by_key"),
    ],
)
def test_a_case_finds_the_bug(programs, tmp_path, bug, finder, bystander):
    server = Server(programs.parent / "test" / f"joist_{bug}", tmp_path)
    try:
        filters = ["--filter", finder, "--filter", bystander]
        report = conform(programs, tmp_path, server.endpoint, *filters)
    finally:
        server.stop()

    assert report.outcomes() == {finder: "wrong result", bystander: "passed"}
