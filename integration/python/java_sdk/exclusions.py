"""The cases of Java's ValidatesRunner suite that do not simply pass, each with its reason.

A case is named without the package `org.apache.beam.sdk`.
"""

# Categories whose cases are not run.
OUT_OF_REACH = {
    "UsesJavaExpansionService": "needs the test expansion service of Beam's own build",
    "UsesPythonExpansionService": "needs the test expansion service of Beam's own build",
    "UsesSdkHarnessEnvironment": "tests Beam's container image, not the runner",
}

# Cases that Beam itself has switched off, with @Ignore.
IGNORED_BY_BEAM = {
    "transforms.SplittableDoFnTest.testLateData",
    "values.PDoneTest.testEmptyTransform",
}

# Cases that only build a pipeline. They succeed, but say nothing of a runner.
SUBMIT_NO_JOB = {
    "transforms.CombineTest$BasicTests.testCombinePerKeyPrimitiveDisplayData",
    "transforms.CombineTest$BasicTests.testCombinePerKeyWithHotKeyFanoutPrimitiveDisplayData",
    "transforms.MapElementsTest.testPrimitiveDisplayData",
    "transforms.ParDoTest$KeyTests.testKeyInOnTimerWithWrongKeyType",
    "transforms.ParDoTest$KeyTests.testKeyInOnTimerWithoutKV",
    "transforms.ParDoTest$StateCoderInferenceTests.testBagStateCoderInferenceFailure",
    "transforms.ParDoTest$StateCoderInferenceTests.testCombiningStateCoderInferenceFailure",
    "transforms.ParDoTest$StateCoderInferenceTests.testMapStateCoderInferenceFailure",
    "transforms.ParDoTest$StateCoderInferenceTests.testMultimapStateCoderInferenceFailure",
    "transforms.ParDoTest$StateCoderInferenceTests.testSetStateCoderInferenceFailure",
    "transforms.ParDoTest$TimerCoderInferenceTests.testValueStateCoderInferenceFailure",
    "transforms.WithTimestampsTest.withTimestampsWithNullFnShouldThrowOnConstruction",
    "transforms.windowing.WindowTest.testPrimitiveDisplayData",
}

# Cases that fail: what the failure says, and why.
EXPECTED_FAILURES = {
    "transforms.ParDoTest$TimestampTests.testProcessElementSkew": (
        'not matched: "output"',
        "Beam's harness does not check the skew of outputWithTimestamp in a DoFn that has timers",
    ),
}

# Pipeline options, for the cases whose names begin so.
OPTIONS = {
    # These demand that every instance is torn down. When a job fails, Joist abandons its other
    # running bundles, and the harness does not tear those down.
    "transforms.ParDoLifecycleTest.testTeardownCalledAfterException": "--parallelism=1",
    # It takes its bounded source for an unbounded one, and expects an early pane. A batch has none.
    "transforms.GroupByKeyTest$BasicTests.testAfterProcessingTimeContinuationTriggerUsingState": (
        "--mode=streaming"
    ),
}

# The seconds that a slow case's job is allowed.
SLOW = {
    "transforms.ViewTest.testTriggeredLatestSingleton": 1200,  # It reads 100 sources for 10 s each.
}
