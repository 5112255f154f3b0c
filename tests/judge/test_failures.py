import pytest

from skfiy.judge.facts import SentRequest, StepTrace, ThrownError
from skfiy.judge.rules import failures_of

SAVE = "http://app.test/save"
REFUSED = SentRequest("POST", SAVE, 503, body="a")
CASES = {
    "a write's 4xx": ([SentRequest("PUT", SAVE, 409)], [], [f"PUT {SAVE} 409"]),
    "a read's 4xx": ([SentRequest("GET", SAVE, 404)], [], []),
    "a WebDAV read's 4xx": ([SentRequest("PROPFIND", SAVE, 401)], [], []),
    "a read's 5xx": ([SentRequest("GET", SAVE, 502)], [], [f"GET {SAVE} 502"]),
    "a page's 4xx": ([SentRequest("GET", SAVE, 404, is_page=True)], [], [f"GET {SAVE} 404"]),
    "no answer": ([SentRequest("GET", SAVE, error="reset")], [], [f"GET {SAVE} reset"]),
    "a retry": ([REFUSED, SentRequest("POST", SAVE, 200, body="a")], [], []),
    "another write to the same address": (
        [REFUSED, SentRequest("POST", SAVE, 200, body="b")],
        [],
        [f"POST {SAVE} 503"],
    ),
    "a write to another record": (
        [
            SentRequest("DELETE", f"{SAVE}/10000001", 500),
            SentRequest("DELETE", f"{SAVE}/10000002", 200),
        ],
        [],
        [f"DELETE {SAVE}/10000001 500"],
    ),
    "a retry with a new time stamp": (
        [
            SentRequest("GET", f"{SAVE}?_=1700000000001", 500),
            SentRequest("GET", f"{SAVE}?_=1700000000002", 200),
        ],
        [],
        [],
    ),
    "a logged fault after a 404": (
        [SentRequest("GET", SAVE, 404)],
        [ThrownError("TypeError: no list", True)],
        ["TypeError: no list"],
    ),
    "a success before the failure": (
        [SentRequest("POST", SAVE, 200, body="a"), REFUSED],
        [],
        [f"POST {SAVE} 503"],
    ),
    "a read that is given up": ([SentRequest("GET", SAVE, is_cancelled=True)], [], []),
    "a search that a later one replaces": (
        [
            SentRequest("POST", f"{SAVE}?q=a", is_cancelled=True),
            SentRequest("POST", f"{SAVE}?q=ab", 200),
        ],
        [],
        [],
    ),
    "a logged error": ([], [ThrownError("TypeError", True)], ["TypeError"]),
    "a logged 404": ([SentRequest("GET", SAVE, 404)], [ThrownError("Not found", True)], []),
    "a throw after a 404": (
        [SentRequest("GET", SAVE, 404)],
        [ThrownError("TypeError")],
        ["TypeError"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_fails_a_step(case):
    requests, errors, failures = CASES[case]
    assert [
        each.text for each in failures_of(StepTrace(requests=requests, errors=errors))
    ] == failures
