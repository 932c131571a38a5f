"""Beam's Python harness keeps user state between bundles, under the runner's cache tokens."""

import apache_beam as beam
import pytest
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.transforms import userstate

WITH_CACHE = "--max_cache_memory_usage_mb=16"


class Seen:
    """What the workers, which are threads of this process, have done."""

    decoded = 0
    has_failed = False


@pytest.fixture(autouse=True)
def forget_what_was_seen():
    Seen.decoded, Seen.has_failed = 0, False


class CountingCoder(beam.coders.Coder):
    def encode(self, number):
        return str(number).encode()

    def decode(self, encoded):
        Seen.decoded += 1
        return int(encoded)


class RunningTotal(beam.DoFn):
    TOTAL = userstate.ReadModifyWriteStateSpec("total", CountingCoder())

    def __init__(self, fail_once_at=None):
        self._fail_once_at = fail_once_at

    def process(self, element, total=beam.DoFn.StateParam(TOTAL)):
        new_total = (total.read() or 0) + element[1]
        total.write(new_total)
        if new_total == self._fail_once_at and not Seen.has_failed:
            Seen.has_failed = True
            total.commit()  # Into the harness's cache, as at the end of a bundle.
            raise RuntimeError("after writing")
        yield element[0], new_total


def count_to_ten(options, outcome, keys, dofn):
    """Each step is a bundle or more, with another choice of keys."""
    stream = Stream()
    for step in range(10):
        stream.add_elements([(key, 1) for key in keys[: step % len(keys)]])
        stream.add_elements([(key, 1) for key in keys[step % len(keys) :]])
    with beam.Pipeline(options=options) as p:
        totals = p | stream | beam.ParDo(dofn)
        outcome.watch("totals", totals)
    outcome.expect("totals", [(key, total) for key in keys for total in range(1, 11)])


def test_a_hot_key_is_not_read_again_in_later_bundles(options, outcome):
    flags = options(WITH_CACHE, "--parallelism=1", streaming=True)
    count_to_ten(flags, outcome, ["hot"], RunningTotal())
    assert Seen.decoded == 0


def test_what_a_failed_attempt_cached_is_not_used(options, outcome):
    flags = options(WITH_CACHE, "--parallelism=1", streaming=True)
    count_to_ten(flags, outcome, ["hot"], RunningTotal(fail_once_at=5))
    assert Seen.has_failed
    assert Seen.decoded == 1


@pytest.mark.parametrize("flags", ["--parallelism=2", "--engine=direct --direct_seed=1"])
def test_state_stays_right_when_keys_move_or_attempts_are_discarded(flags, options, outcome):
    flags = options(WITH_CACHE, *flags.split(), streaming=True)
    count_to_ten(flags, outcome, list("abcdefg"), RunningTotal())
    assert Seen.decoded > 0
