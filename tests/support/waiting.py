import time


def eventually(condition, seconds=30):
    """Return the condition's first truthy result, or its last result on timeout."""
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result
