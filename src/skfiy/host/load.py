"""Lengthens time limits when the machine is overloaded."""

import os

CORES = os.cpu_count() or 1
MAX_FACTOR = 6
USUAL_LOAD = 2
"""The number of runnable processes per core that the time limits already allow for."""


def load_factor() -> float:
    """Returns the factor by which to multiply a time limit at the current load."""
    load = os.getloadavg()[0] / CORES
    return min(max(load / USUAL_LOAD, 1), MAX_FACTOR)
