"""Text to count, and the counts that it should give."""

import random
import re
import string
from collections import Counter
from pathlib import Path

from support.compiler import ROOT

LICENSE = (ROOT / "LICENSE").read_text()


def random_text(seed: int, lines: int) -> str:
    """Skewed words of all lengths, between separators that a word counter could get wrong."""
    draw = random.Random(seed)
    letters = string.ascii_letters + "'"
    vocabulary = ["".join(draw.choices(letters, k=draw.randint(1, 24))) for _ in range(5000)]
    separators = [" ", " ", " ", ", ", "\t", "-", "_", " 42 ", "\N{EM DASH}", "\r"]

    def word() -> str:
        return vocabulary[int(len(vocabulary) * draw.random() ** 3)]

    def line() -> str:
        return "".join(draw.choice(separators) + word() for _ in range(draw.randrange(20)))

    return "\n".join(line() for _ in range(lines))


def count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[A-Za-z']+", text))


def as_lines(counts: Counter[str]) -> list[str]:
    return sorted(f"{word}: {count}" for word, count in counts.items())


LICENSE_COUNTS = as_lines(count_words(LICENSE))


def read_shards(prefix: Path) -> list[str]:
    """The sorted lines of a sharded output, whose directory must hold every shard and no more."""
    names = sorted(path.name for path in prefix.parent.iterdir())
    assert names, f"nothing was written to {prefix.parent}"
    assert names == [f"{prefix.name}-{i:05}-of-{len(names):05}" for i in range(len(names))], names
    shards = [(prefix.parent / name).read_text() for name in names]
    return sorted(line for shard in shards for line in shard.splitlines())
