"""Every test in the installed Beam package that is marked `it_validatesrunner`."""

import importlib
import unittest
from pathlib import Path

import apache_beam as beam
from apache_beam.testing import test_pipeline

from beam_suites.cases import case_names, lift_skips

MARK = "it_validatesrunner"


def modules_that_mention_the_mark():
    package = Path(beam.__file__).parent
    for path in sorted(package.rglob("*_test.py")):
        if MARK.encode() in path.read_bytes():
            yield importlib.import_module(
                ".".join(path.relative_to(package.parent).with_suffix("").parts)
            )


def is_marked(class_or_case):
    return any(mark.name == MARK for mark in getattr(class_or_case, "pytestmark", []))


def marked_suites(module):
    """For each class with marked cases, a subclass that has only those."""
    for suite in vars(module).values():
        if not (isinstance(suite, type) and issubclass(suite, unittest.TestCase)):
            continue
        names = case_names(suite)
        marked = [name for name in names if is_marked(suite) or is_marked(getattr(suite, name))]
        if marked and suite.__module__ == module.__name__:
            hidden = dict.fromkeys(set(names) - set(marked))
            yield type(suite.__name__, (suite,), {**hidden, "__module__": __name__})


def add_suites(namespace):
    suites = [suite for each in modules_that_mention_the_mark() for suite in marked_suites(each)]
    assert suites, f"Beam no longer marks tests with {MARK}"
    for suite in suites:
        assert suite.__name__ not in namespace, f"two suites are named {suite.__name__}"
        lift_skips(suite)
        namespace[suite.__name__] = suite


add_suites(globals())


def pipeline_with_little_memory(_):
    return test_pipeline.TestPipeline(additional_pipeline_args=["--memory=64KiB"])


# This one names Beam's Python runner, to have it pass a small group as a state-backed iterable.
# Joist does the same when the group is large for the job's memory.
globals()["FnApiBasedStateBackedCoderTest"].create_pipeline = pipeline_with_little_memory
