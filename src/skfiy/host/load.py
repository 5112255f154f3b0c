"""How far the machine's load stretches a time limit."""

import os

CORES = os.cpu_count() or 1
MOST_STRETCH = 6
USUAL_LOAD = 2
"""Runnable processes for each core that the limits already allow for."""


def load_factor() -> float:
    load = os.getloadavg()[0] / CORES
    return min(max(load / USUAL_LOAD, 1), MOST_STRETCH)
