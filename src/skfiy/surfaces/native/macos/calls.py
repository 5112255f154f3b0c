"""Calls into another app, which block for as long as that app pleases."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from skfiy.surfaces.native.backend import AppNotResponding

T = TypeVar("T")

ANSWER_SECONDS = 8.0


async def answered(call: Callable[[], T], seconds: float | None = None) -> T:
    """Raises `Silent` when the time is up. The call cannot be stopped, and is left behind."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    # Not a pool's thread, for which the process would wait at its exit.
    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(result), seconds or ANSWER_SECONDS)
    except TimeoutError:
        raise AppNotResponding("the app does not answer") from None
