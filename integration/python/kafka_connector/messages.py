"""Input for the tests, and what the examples must make of it."""

from collections import Counter
from collections.abc import Iterable

from support.kafka_topic import Message

EPOCH_MS = 1_700_000_000_000

KeysAndValues = list[tuple[bytes | None, bytes | None]]


def numbered(numbers: Iterable[int]) -> list[Message]:
    """Distinct messages, a millisecond apart."""
    return [Message(b"key%d" % (n % 7), b"%d" % n, EPOCH_MS + n) for n in numbers]


def windowed_counts(messages: Iterable[Message], window_ms: int) -> KeysAndValues:
    """The keys and values that kafka_counts must write, in sorted order."""
    counts = Counter((each.key, each.timestamp // window_ms * window_ms) for each in messages)
    return sorted((key, b"%d,%d" % (start, count)) for (key, start), count in counts.items())


def keys_and_values(messages: Iterable[Message]) -> KeysAndValues:
    return sorted((each.key, each.value) for each in messages)
