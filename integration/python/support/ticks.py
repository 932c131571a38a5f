"""An endless source for the tests."""

import time

from apache_beam.transforms.periodicsequence import PeriodicImpulse


def ticks_every(seconds: float) -> PeriodicImpulse:
    """Starts now. Beam's default is when it was imported, which a long run has left far behind."""
    return PeriodicImpulse(start_timestamp=time.time(), fire_interval=seconds)
