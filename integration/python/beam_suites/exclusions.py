"""The cases of Beam's suites that do not run, each with its reason. Any other skip is a failure.

A key is `Class.case` or, for every class that has the case, `case`.

Beam's variants of PortableRunnerTest for Docker, and for the Python runner's own worker count and
executable stages, are not subclassed: they need Docker or a runner's insides.
"""

STARTS_DRAINING = "needs a runner's insides: FnApiRunner's switch to start a job already draining"

# Cases that need cloud services, Docker, downloaded jars or a runner's insides.
OUT_OF_REACH = {
    "test_draining_sdf_with_sdf_initiated_checkpointing": STARTS_DRAINING,
    "test_sdf_default_truncate_when_bounded": STARTS_DRAINING,
    "test_sdf_default_truncate_when_unbounded": STARTS_DRAINING,
    "test_sdf_with_truncate": STARTS_DRAINING,
    "SubprocessTest.test_batch_rebatch_pardos": (
        "needs a runner's insides: it catches a warning of the worker, in the test's own process"
    ),
    "test_streaming_pipeline_returns_expected_user_metrics_fnapi_it": (
        "needs cloud services: Pub/Sub and Dataflow"
    ),
}

# Unbounded cases that run, and are expected to fail.
UNBOUNDED_AND_FAILING = {
    "DeduplicateTest.test_deduplication_with_event_time": (
        "expects a timer to fire when the watermark reaches it, as on Python's direct runner; "
        "Joist waits until the watermark has passed it, since input of that time may still come"
    ),
    "SideInputsTest.test_multi_triggered_gbk_side_input": (
        "expects a side input to wait for its on-time pane, as on Python's direct runner; "
        "on Joist it is ready with its first pane"
    ),
}

# Cases that run only with --full, and the seconds that each is allowed.
SLOW = {
    "test_run_inference_with_side_inputin_streaming": 1500,  # Its sources tick for 20 minutes.
}
