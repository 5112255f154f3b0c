import pytest

from skfiy.judge.facts import Sent, Thrown, Trace
from skfiy.judge.failures import failures_of

SAVE = "http://app.test/save"
REFUSED = Sent("POST", SAVE, 503, body="a")
CASES = {
    "a write's 4xx": ([Sent("PUT", SAVE, 409)], [], [f"PUT {SAVE} 409"]),
    "a read's 4xx": ([Sent("GET", SAVE, 404)], [], []),
    "a WebDAV read's 4xx": ([Sent("PROPFIND", SAVE, 401)], [], []),
    "a read's 5xx": ([Sent("GET", SAVE, 502)], [], [f"GET {SAVE} 502"]),
    "a page's 4xx": ([Sent("GET", SAVE, 404, is_page=True)], [], [f"GET {SAVE} 404"]),
    "no answer": ([Sent("GET", SAVE, error="reset")], [], [f"GET {SAVE} reset"]),
    "a retry": ([REFUSED, Sent("POST", SAVE, 200, body="a")], [], []),
    "another write to the same address": (
        [REFUSED, Sent("POST", SAVE, 200, body="b")],
        [],
        [f"POST {SAVE} 503"],
    ),
    "a write to another record": (
        [Sent("DELETE", f"{SAVE}/10000001", 500), Sent("DELETE", f"{SAVE}/10000002", 200)],
        [],
        [f"DELETE {SAVE}/10000001 500"],
    ),
    "a retry with a new time stamp": (
        [Sent("GET", f"{SAVE}?_=1700000000001", 500), Sent("GET", f"{SAVE}?_=1700000000002", 200)],
        [],
        [],
    ),
    "a logged fault after a 404": (
        [Sent("GET", SAVE, 404)],
        [Thrown("TypeError: no list", True)],
        ["TypeError: no list"],
    ),
    "a success before the failure": (
        [Sent("POST", SAVE, 200, body="a"), REFUSED],
        [],
        [f"POST {SAVE} 503"],
    ),
    "a read that is given up": ([Sent("GET", SAVE, is_cancelled=True)], [], []),
    "a search that a later one replaces": (
        [Sent("POST", f"{SAVE}?q=a", is_cancelled=True), Sent("POST", f"{SAVE}?q=ab", 200)],
        [],
        [],
    ),
    "a logged error": ([], [Thrown("TypeError", True)], ["TypeError"]),
    "a logged 404": ([Sent("GET", SAVE, 404)], [Thrown("Not found", True)], []),
    "a throw after a 404": ([Sent("GET", SAVE, 404)], [Thrown("TypeError")], ["TypeError"]),
}


@pytest.mark.parametrize("case", CASES)
def test_what_fails_a_step(case):
    requests, errors, failures = CASES[case]
    assert [each.text for each in failures_of(Trace(requests=requests, errors=errors))] == failures
