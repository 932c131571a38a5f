"""The commands that run some of the tests, and the fuzzers."""

import re

import pytest

from manual_commands.blocks import block_with, follows
from support.checkout import BUILD_TIMEOUT_S, copy_checkout

pytestmark = pytest.mark.full


def assert_selects_tests(terminal):
    """They are only listed, since the suite runs them anyway."""
    cache = f"--override-ini=cache_dir={terminal.directory / 'cache'}"
    for printed in terminal.run_the_rest("--collect-only", cache):
        assert re.search(r"[1-9]\d* tests? collected", printed)


@follows(block_with("kafka.md", "pytest"), block_with("operating.md", "pytest"))
def test_pytest_finds_the_tests(terminal):
    assert_selects_tests(terminal)


@follows(block_with("testing.md", "model_test"))
def test_single_tests_can_be_chosen(terminal):
    terminal.fill_in("NAME OR PATTERN", "malformed values")

    assert "All tests passed" in terminal.run()
    assert_selects_tests(terminal)


@pytest.mark.timeout(BUILD_TIMEOUT_S)
@follows(block_with("integration/fuzz/README.md", "coders_fuzzer"))
def test_a_fuzzer_is_built_and_runs(terminal, tmp_path):
    terminal.directory = tmp_path / "checkout"
    terminal.timeout_s = BUILD_TIMEOUT_S
    copy_checkout(terminal.directory)
    terminal.fill_in("-max_total_time=600", "-runs=20000 -seed=1")

    *_, fuzzing = terminal.run_the_rest()

    assert "Done 20000 runs" in fuzzing
