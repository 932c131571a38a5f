"""Our own Java pipelines, in integration/java's package joist.cases."""

import re

import pytest

from java_sdk.junit import LOOPBACK
from support import java

CASES = [
    f"{source.stem}.{method}"
    for source in sorted(java.PROJECT.rglob("joist/cases/*Cases.java"))
    for method in re.findall(r"@Test\s+public void (\w+)", source.read_text())
]

# One of each kind. Only these run without --full, and in processes, which take seconds to start.
SAMPLE = [
    "BundleCases.failedAttemptIsRetriedAndLeavesNothing",
    "BundleCases.metricsOfEachKindReachTheClient",
    "SideInputCases.singletonComesFromTheWindowThatTheMainWindowMapsTo",
    "SplittableCases.splitAndResumedRangesGiveEachNumberOnce",
    "StateCases.setAndMapState",
    "TimerCases.eventTimeTimerFiresOnceWhereItWasLastSet",
    "WindowCases.accumulatingPanesAreEarlyOnTimeAndLate",
]
OTHERS = [pytest.param(case, marks=pytest.mark.full) for case in CASES if case not in SAMPLE]


@pytest.mark.parametrize("case", [*SAMPLE, *OTHERS])
def test_with_workers_in_the_client(case, junit, server):
    junit.run(f"joist.cases.{case}", server, LOOPBACK)


@pytest.mark.full
@pytest.mark.parametrize("environment", ["default", "boot"])
@pytest.mark.parametrize("case", SAMPLE)
def test_with_worker_processes(case, environment, environment_flags, junit, server_without_docker):
    junit.run(f"joist.cases.{case}", server_without_docker, environment_flags[environment])


@pytest.mark.parametrize("environment", ["default", pytest.param("boot", marks=pytest.mark.full)])
def test_module_options_reach_the_jvm(environment, environment_flags, junit, server_without_docker):
    flags = [
        *environment_flags[environment],
        "--jdkAddOpenModules=java.base/java.net=ALL-UNNAMED,java.base/java.text=ALL-UNNAMED",
        "--jdkAddRootModules=jdk.incubator.vector",
        "--parallelism=1",
    ]
    junit.run("joist.cases.JvmFlags.modulesAreOpenedAndAdded", server_without_docker, flags)
