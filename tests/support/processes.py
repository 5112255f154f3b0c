"""Reads the process table to check what skfiy starts and ends."""

import contextlib

import psutil

from tests.support.waiting import eventually


def wait_until(condition, seconds=30):
    result = eventually(condition, seconds)
    assert result, f"The condition is still false after {seconds} s"
    return result


def alive(processes):
    """Return the running processes, leaving out zombies, which a container may never reap."""
    running = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def daemon_of(skfiy):
    return psutil.Process(skfiy("daemon status")["pid"])


def kill(process):
    process.kill()
    wait_until(lambda: not alive([process]))
