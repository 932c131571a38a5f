"""Checks the contents of PCollections from outside the job."""

import os
import pickle
import uuid
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.testing.util import assert_that


class Outcome:
    """Carries the full contents of PCollections out of a job, through assert_that and a file.

    The values are compared after the job ends, so a job that reports success
    without having run its last step fails the case.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def watch(self, name: str, pcoll: beam.PCollection) -> None:
        folder = self._folder / ("outcome-" + name)
        folder.mkdir()
        where = str(folder)

        def save(rows: Iterable[Any]) -> None:
            with open(os.path.join(where, uuid.uuid4().hex), "wb") as f:
                pickle.dump(list(rows), f)

        assert_that(pcoll, save, label="Watch " + name)

    def rows(self, name: str) -> list[Any]:
        saved = [
            pickle.loads(f.read_bytes()) for f in (self._folder / ("outcome-" + name)).iterdir()
        ]
        assert saved, f"the job ended without delivering {name!r}"
        # A retried bundle may deliver the result again, but never a different one.
        assert all(Counter(s) == Counter(saved[0]) for s in saved), (
            f"{name!r} came in pieces: {saved}"
        )
        return list(saved[0])

    def expect(self, name: str, expected: Iterable[Any]) -> None:
        assert Counter(self.rows(name)) == Counter(expected)
