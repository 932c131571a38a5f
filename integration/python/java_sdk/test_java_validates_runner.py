"""Java's ValidatesRunner suite, from Beam's published jar of tests. Without --full, a sample."""

import subprocess

import pytest

from java_sdk import exclusions
from java_sdk.junit import JOB_TIMEOUT_S, LOOPBACK, NO_JOB, SKIPPED
from support import java

PACKAGE = "org.apache.beam.sdk."
GRACE_S = 90  # For a case to start its JVM, and to cancel a job that is overdue.

SAMPLE = [
    "metrics.MetricsTest$CommittedMetricTests.testAllCommittedMetrics",
    "transforms.ParDoTest$TimerTests.testNoOutputTimestampDefaultBounded",
    "transforms.ParDoTest$TimerTests.testOutputTimestamp",
    "transforms.ReshuffleTest.testReshufflePreservesMetadata",
]

# For each case that does not count as passed: how it has to end, and the reason to report.
NOT_PASSING = {
    **dict.fromkeys(exclusions.IGNORED_BY_BEAM, (SKIPPED, "Beam has switched it off")),
    **dict.fromkeys(exclusions.SUBMIT_NO_JOB, (NO_JOB, "it submits no job")),
    **exclusions.EXPECTED_FAILURES,
}


def list_suite():
    """Maps each case of the suite to its categories."""
    (jar,) = (jar for jar in java.jars("beam-tests") if jar.name.startswith("beam-sdks-java-core"))
    listing = subprocess.check_output(
        java.command("joist.suite.ListCases", str(jar)), text=True, timeout=java.TIMEOUT_S
    )
    cases = (line.removeprefix(PACKAGE).split() for line in listing.splitlines())
    suite = {name: categories for name, *categories in cases if "ValidatesRunner" in categories}
    unknown = {*SAMPLE, *NOT_PASSING, *exclusions.SLOW} - suite.keys()
    assert not unknown, f"the suite has no such cases: {unknown}"
    return suite


def job_timeout_s(case):
    return exclusions.SLOW.get(case, JOB_TIMEOUT_S)


def marks_of(case, categories):
    reasons = [why for category, why in exclusions.OUT_OF_REACH.items() if category in categories]
    return [pytest.mark.timeout(job_timeout_s(case) + GRACE_S), *map(pytest.mark.skip, reasons)]


def pytest_generate_tests(metafunc):
    suite = list_suite() if metafunc.config.getoption("full") else dict.fromkeys(SAMPLE, ())
    cases = [pytest.param(case, marks=marks_of(case, suite[case])) for case in suite]
    metafunc.parametrize("case", cases)


def test_validates_runner(case, junit, server):
    options = [flag for prefix, flag in exclusions.OPTIONS.items() if case.startswith(prefix)]

    def run():
        junit.run(PACKAGE + case, server, [*LOOPBACK, *options], job_timeout_s(case))

    if case not in NOT_PASSING:
        run()
        return
    symptom, reason = NOT_PASSING[case]
    with pytest.raises(AssertionError, match=symptom):
        run()
    if case in exclusions.EXPECTED_FAILURES:
        pytest.xfail(reason)
    pytest.skip(reason)
