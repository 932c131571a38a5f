"""Reflection on Beam's test classes."""

import unittest


def case_names(suite: type[unittest.TestCase]) -> list[str]:
    return list(unittest.defaultTestLoader.getTestCaseNames(suite))


def lift_skips(suite: type[unittest.TestCase]) -> None:
    """Undoes `@unittest.skip` on inherited cases. Beam skips them for its own runners' sake."""
    for name in case_names(suite):
        case = getattr(suite, name)
        if getattr(case, "__unittest_skip__", False):
            setattr(suite, name, case.__wrapped__)
