"""The workloads of the `batch_workloads` program, each with the output that it must write."""

import dataclasses
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]

WORDS_PER_CHUNK = 1 << 15  # Keeps the arrays in the processor's cache.


@dataclasses.dataclass(frozen=True)
class Workload:
    flags: list[str]
    expected: dict[str, list[str]]  # The sorted lines for each prefix in the output directory.


@dataclasses.dataclass(frozen=True)
class Table:
    """Record i has the key i % keys, and a value of pseudo-random 8-byte words."""

    records: int
    keys: int
    value_words: int = 12

    def flags(self) -> list[str]:
        return [f"--{name}={value}" for name, value in dataclasses.asdict(self).items()]

    def checksum(self, stride: int = 1) -> int:
        """Of every `stride`th record. A word is weighted by its key and its place in the value."""
        places = np.arange(self.value_words, dtype=np.uint64)
        span = max(1, WORDS_PER_CHUNK // self.value_words) * stride
        total = 0
        for first in range(0, self.records, span):
            numbers = np.arange(first, min(first + span, self.records), stride, dtype=np.uint64)
            words = scramble(numbers[:, np.newaxis] * self.value_words + places)
            total += int((words @ (2 * places + 1)) @ (scramble(numbers % self.keys) | 1))
        return total % 2**64


def scramble(words: Words) -> Words:
    words = (words + 1) * np.uint64(0x9E3779B97F4A7C15)
    return (words ^ (words >> 32)) * np.uint64(0xBF58476D1CE4E5B9)


def digest(groups: int, values: int, checksum: int) -> dict[str, list[str]]:
    return {"part": [f"{groups} {values} {checksum % 2**64}"]}


def group(table: Table, passes: int = 1) -> Workload:
    return Workload(
        ["--workload=group", *table.flags(), f"--passes={passes}"],
        digest(min(table.keys, table.records), passes * table.records, passes * table.checksum()),
    )


def side_iterable(records: int) -> Workload:
    table = Table(records, keys=records)
    return Workload(
        ["--workload=side_iterable", *table.flags()], digest(records, records, table.checksum())
    )


def side_map(records: int, stride: int) -> Workload:
    table = Table(records, keys=records)
    lookups = len(range(0, records, stride))
    return Workload(
        ["--workload=side_map", *table.flags(), f"--lookup_stride={stride}"],
        digest(lookups, lookups, table.checksum(stride)),
    )


def slow(form: str, work_micros: int) -> Workload:
    """`form` is "restriction" or "elements". The elements are few enough to make one bundle."""
    table = Table(records=200, keys=200)
    return Workload(
        [f"--workload=slow_{form}", *table.flags(), f"--work_micros={work_micros}"],
        digest(table.keys, table.records, table.checksum()),
    )


def flume(directory: Path, lines: int) -> Workload:
    """Writes four files of this many lines into `directory`. Some keys are missing from each."""
    key_count = lines // 4
    draw = np.random.default_rng(1)
    keys = draw.integers(key_count, size=(4, lines))
    amounts = draw.integers(1_000_000, size=(4, lines))
    for i in range(4):
        (directory / f"input{i + 1}").write_text("\n".join(csv(keys[i], amounts[i])) + "\n")

    def sums(i: int) -> NDArray[np.int64]:
        totals = np.zeros(key_count, dtype=np.int64)
        np.add.at(totals, keys[i], amounts[i])
        return totals

    counts = np.bincount(keys[3], minlength=key_count)
    columns = [2 * sums(0), 7 * (3 * sums(1) + 5 * sums(2)), 11 * counts]
    present = np.flatnonzero(np.bincount(keys.ravel()))
    return Workload(
        ["--workload=flume", f"--input={directory / 'input'}"],
        {
            "mapped/part": sorted(csv(keys[0], 2 * amounts[0])),
            "joined/part": sorted(csv(present, *(column[present] for column in columns))),
        },
    )


def csv(*columns: NDArray[np.int64]) -> list[str]:
    texts = [map(str, column.tolist()) for column in columns]
    return [",".join(row) for row in zip(*texts, strict=True)]
