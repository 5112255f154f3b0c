"""Finds the errors and failed requests that make a step fail."""

import re
from typing import NamedTuple

from skfiy.judge import words
from skfiy.judge.facts import Difference, SentRequest, StepTrace

_CACHE_BUSTER = re.compile(r"(?<=[?&=])1\d{12}(?=&|$)")
"""Matches the timestamp that a client adds to a query to bypass caches."""
_PROGRAMMING_ERROR = re.compile(r"(Type|Reference)Error: (?!Failed to fetch)")


class StepFailure(NamedTuple):
    """A failed request or an error that a step is responsible for."""

    text: str
    """`METHOD URL STATUS`, or the error's text."""
    is_request: bool


def failures_of(trace: StepTrace) -> list[StepFailure]:
    """List the step's failed requests and errors, except those that the app recovered from."""
    requests = trace.requests
    retried = [
        any(_supersedes(later, request) for later in requests[index + 1 :])
        for index, request in enumerate(requests)
    ]
    pairs = list(zip(requests, retried, strict=True))
    failed = [request for request, was_retried in pairs if _has_failed(request) and not was_retried]
    # An app that recovers from a rejected request often logs it as an error anyway.
    has_recovered = not failed and any(
        (each.status or 0) >= 400 or (was_retried and not each.has_succeeded)
        for each, was_retried in pairs
    )
    errors = [
        each.text
        for each in trace.errors
        if not (each.was_caught and has_recovered) or _PROGRAMMING_ERROR.match(each.text)
    ]
    errors = errors or list(filter(None, map(_error_shown, trace.differences)))
    failures = [StepFailure(str(each), True) for each in failed]
    return list(dict.fromkeys([*failures, *(StepFailure(text, False) for text in errors)]))


def is_failure_notice(change: Difference, trace: StepTrace) -> bool:
    """Whether the change is a notice in which the page says that the step failed.

    After a successful request, such a notice may be the data that was requested.
    """
    got_response = trace.has_success or trace.message == "answered"
    reports_failure = words.reports_failure(change.after, is_alert="live-region" in change.traits)
    return (
        _is_new_notice(change) and reports_failure and not (got_response or change.follows_answer)
    )


def _is_new_notice(change: Difference) -> bool:
    is_notice = not {"live-region", "floating", "overlay"}.isdisjoint(change.traits)
    return is_notice and change.is_own and change.facet in ("appeared", "text", "notice")


def _error_shown(change: Difference) -> str:
    """Return a script error that the app caught and showed in a notice, if there is one.

    Text that follows a response may be data, such as an error log, unless it is in a live region.
    """
    is_data = change.follows_answer and "live-region" not in change.traits
    return words.script_error_in(change.after) if _is_new_notice(change) and not is_data else ""


def _has_failed(request: SentRequest) -> bool:
    if request.error:
        return True
    if request.status is None:
        return request.is_cancelled and request.is_write
    is_4xx_failure = request.is_write or request.is_page
    return request.status >= (400 if is_4xx_failure else 500)


def _supersedes(later: SentRequest, failed: SentRequest) -> bool:
    """Whether a later request is a successful retry, or replaces one that the app cancelled."""
    if not later.has_succeeded or later.method != failed.method:
        return False
    if failed.is_cancelled:
        return later.url.partition("?")[0] == failed.url.partition("?")[0]
    is_same_url = _CACHE_BUSTER.sub("", later.url) == _CACHE_BUSTER.sub("", failed.url)
    return is_same_url and later.body == failed.body
