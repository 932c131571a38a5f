"""Comes first on the PYTHONPATH of the tests' programs: Beam fetches Prism and jars, unasked."""

import sys


def refuse_downloads(event: str, arguments: tuple[object, ...]) -> None:
    if event == "urllib.Request":
        raise RuntimeError(f"the tests must not download anything, but asked for {arguments[0]}")


sys.addaudithook(refuse_downloads)
