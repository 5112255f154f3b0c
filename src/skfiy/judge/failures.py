"""Whether a step's own code threw, or its own request failed."""

import re
from typing import NamedTuple

from skfiy.judge import words
from skfiy.judge.facts import Difference, Sent, Trace

_TIME_STAMP = re.compile(r"(?<=[?&=])1\d{12}(?=&|$)")
"""What a client adds to each request's query, to get past caches."""
_FAULT_IN_CODE = re.compile(r"(Type|Reference)Error: (?!Failed to fetch)")


class Failure(NamedTuple):
    text: str
    """`METHOD URL STATUS`, or the error's text."""
    is_request: bool


def failures_of(trace: Trace) -> list[Failure]:
    requests = trace.requests
    made_good = [
        any(_makes_good(later, request) for later in requests[index + 1 :])
        for index, request in enumerate(requests)
    ]
    pairs = list(zip(requests, made_good, strict=True))
    failed = [
        request for request, is_made_good in pairs if _has_failed(request) and not is_made_good
    ]
    # An app that gets over a refused request often logs it as an error.
    has_got_over = not failed and any(
        (each.status or 0) >= 400 or (is_made_good and not each.has_succeeded)
        for each, is_made_good in pairs
    )
    errors = [
        each.text
        for each in trace.errors
        if not (each.was_caught and has_got_over) or _FAULT_IN_CODE.match(each.text)
    ]
    errors = errors or list(filter(None, map(_error_shown, trace.differences)))
    failures = [Failure(str(each), True) for each in failed]
    return list(dict.fromkeys([*failures, *(Failure(text, False) for text in errors)]))


def complains(change: Difference, trace: Trace) -> bool:
    """Whether the page itself says in a notice that the step failed, though nothing else does.

    After a request that succeeded, such a notice may be the news that was asked for.
    """
    has_asked = trace.has_success or trace.message == "answered"
    says_so = words.reports_failure(change.after, is_alert="live-region" in change.traits)
    return _is_new_notice(change) and says_so and not (has_asked or change.follows_answer)


def _is_new_notice(change: Difference) -> bool:
    is_notice = not {"live-region", "floating", "overlay"}.isdisjoint(change.traits)
    return is_notice and change.is_own and change.facet in ("appeared", "text", "notice")


def _error_shown(change: Difference) -> str:
    """An app may catch what its code throws, and show it in a notice and nowhere else.

    What follows an answer may be data, such as a log of errors, unless it is announced.
    """
    is_data = change.follows_answer and "live-region" not in change.traits
    return words.script_error_in(change.after) if _is_new_notice(change) and not is_data else ""


def _has_failed(request: Sent) -> bool:
    if request.error:
        return True
    if request.status is None:
        return request.is_cancelled and request.is_write
    is_refusal_fatal = request.is_write or request.is_page
    return request.status >= (400 if is_refusal_fatal else 500)


def _makes_good(later: Sent, failed: Sent) -> bool:
    """A retry asks the same again. What the app itself gave up on needs only a successor."""
    if not later.has_succeeded or later.method != failed.method:
        return False
    if failed.is_cancelled:
        return later.url.partition("?")[0] == failed.url.partition("?")[0]
    is_same_url = _TIME_STAMP.sub("", later.url) == _TIME_STAMP.sub("", failed.url)
    return is_same_url and later.body == failed.body
