import pytest

from skfiy.model.elements import Element
from skfiy.model.entries import StepEntry
from skfiy.model.steps import Change, Request, Status, Step
from skfiy.testing.export.expectations import StableText, infer_conditions, routine_paths

APP = "http://app.test"


def click(name="Save", changes=(), requests=(), url=f"{APP}/orders/"):
    answer = Step(status=Status.OBSERVED, step=1, action="click", target=Element("button", name))
    answer.changes, answer.requests = list(changes), list(requests)
    return StepEntry(answer=answer, url=url)


def post(url, status=200):
    return Request("r1", "POST", url, status)


def conditions(step, *others):
    return infer_conditions(
        step, f"{APP}/orders/", StableText(set()), routine_paths([step, *others])
    )


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (click(requests=[post(f"{APP}/api/v2/orders/17?t=1")]), ["request=/api/v2/orders/"]),
        (click(requests=[post(f"{APP}/state", 204)]), ["clean"]),
        (click(requests=[post("http://counter.test/hit")]), []),
        (click(changes=[Change("page")], url=f"{APP}/orders/17/edit"), ["url=/edit"]),
        (click(changes=[Change("page")], url=f"{APP}/orders/17"), ["url"]),
        # It held before the step, so it could not fail.
        (click(changes=[Change("changed", Element("text", "At 9:05"), was="At 9:04")]), []),
        # Its name may be a label that no one sees.
        (click(changes=[Change("appeared", Element("button", "Close", ref="e2"))]), []),
        (click(changes=[Change("disappeared", Element("row", "Ada 9:04"))]), []),
    ],
)
def test_conditions_hold_next_time_and_can_fail(step, expected):
    assert conditions(step) == expected


def test_what_several_controls_send_is_not_required_of_one():
    save, sort = (click(name, requests=[post(f"{APP}/log")]) for name in ("Save", "Sort"))
    assert conditions(save, save) == ["request=/log"]
    assert conditions(save, sort) == ["clean"]
