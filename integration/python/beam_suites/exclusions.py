"""The cases of Beam's suites that do not run, each with its reason. Any other skip is a failure.

A key is `Class.case` or, for every class that has the case, `case`.

Beam's variants of PortableRunnerTest for Docker, and for the Python runner's own worker count and
executable stages, are not subclassed: they need Docker or a runner's insides.
"""

# Cases that need cloud services, Docker, downloaded jars or a runner's insides.
OUT_OF_REACH = {
    "SubprocessTest.test_batch_rebatch_pardos": (
        "needs a runner's insides: it catches a warning of the worker, in the test's own process"
    ),
    "test_streaming_pipeline_returns_expected_user_metrics_fnapi_it": (
        "needs cloud services: Pub/Sub and Dataflow"
    ),
}

# Cases that expect what Python's direct runner does, where Beam's Java runner core, which Joist
# follows, does otherwise. They run, and must fail. test_java_reference.py has Java's results.
DEPARTS_FROM_JAVA = {
    "DeduplicateTest.test_deduplication_with_event_time": (
        "expects a timer at 60 to fire when the watermark reaches 60; in Java, "
        "InMemoryTimerInternals.removeNextTimer fires it only once the watermark isAfter its time"
    ),
    "SideInputsTest.test_multi_triggered_gbk_side_input": (
        "expects main input to wait for the on-time pane of its side input; in Java, "
        "SideInputHandler.isReady is true once addSideInputValue has had any pane of the window"
    ),
}

# Cases that run only with --full, and the seconds that each is allowed.
SLOW = {
    "test_run_inference_with_side_inputin_streaming": 1500,  # Its sources tick for 20 minutes.
}
