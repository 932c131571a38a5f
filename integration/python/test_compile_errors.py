"""The first error for each likely mistake is one sentence that says what to write."""

import re

import pytest

from support.compiler import ROOT, check_syntax

SOURCE = ROOT / "sdk-cpp" / "test" / "mistakes.cc"

# By the number of the line after each comment, which is the one with the mistake.
EXPECTED = {
    number + 1: found[1]
    for number, line in enumerate(SOURCE.read_text().splitlines(), start=1)
    if (found := re.search(r"// Expect: (.*)", line))
}


@pytest.fixture(scope="module")
def first_errors():
    """By line, from one run. GCC names the user's line before the errors that it leads to."""
    errors = {}
    blamed = None
    for line in check_syntax(SOURCE, "-DJOIST_MISTAKES", compiler="g++").stderr.splitlines():
        if found := re.search(r"mistakes\.cc:(\d+):\d+: +required from here", line):
            blamed = int(found[1])
        elif " error: " in line:
            errors.setdefault(blamed, line.partition(" error: ")[2])
    return errors


def test_the_marked_lines_and_no_others_are_refused(first_errors):
    assert len(EXPECTED) >= 10
    assert first_errors.keys() == EXPECTED.keys()


@pytest.mark.parametrize(("line", "advice"), EXPECTED.items())
def test_the_first_error_says_what_to_write(first_errors, line, advice):
    assert first_errors[line].startswith("static assertion failed: ")
    assert advice in first_errors[line]


@pytest.mark.full
@pytest.mark.parametrize(("line", "advice"), EXPECTED.items())
def test_clangs_first_error_says_it_too(tmp_path, line, advice):
    """One mistake at a time, since Clang does not always name the line that led to an error."""
    lines = SOURCE.read_text().splitlines()
    for other in EXPECTED.keys() - {line}:
        lines[other - 1] = ""
    source = tmp_path / SOURCE.name
    source.write_text("\n".join(lines))

    result = check_syntax(source, "-DJOIST_MISTAKES", compiler="clang++-19")

    first_error = re.search(r" error: (.*)", result.stderr)[1]
    assert first_error.startswith("static assertion failed")
    assert advice in first_error
