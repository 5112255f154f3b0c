import asyncio

import pytest

from skfiy.model.errors import BadInput, Refused
from skfiy.policy.approvals import APPROVAL_SECONDS, MAX_APPROVALS, Approvals


class Clock:
    now = 0

    def __call__(self):
        return self.now


def ask(approvals, fingerprint="f", run="r1"):
    return approvals.request(run, fingerprint, 'click button "Delete"', "it deletes").id


def test_an_approval_authorizes_one_exact_action_once():
    approvals = Approvals()
    id = ask(approvals)
    assert not approvals.authorizes(id, "r1", "f")
    approvals.decide(id, True)
    assert approvals.authorizes(id, "r1", "f")
    assert not approvals.authorizes(id, "r2", "f")
    assert not approvals.authorizes(id, "r1", "other")
    approvals.use(id)
    assert not approvals.authorizes(id, "r1", "f")
    with pytest.raises(Refused, match="is used"):
        approvals.use(id)


def test_a_request_is_reused_while_it_is_pending():
    approvals = Approvals()
    id = ask(approvals)
    assert ask(approvals) == id != ask(approvals, run="r2")
    approvals.decide(id, True)
    approvals.use(id)
    assert ask(approvals) != id


def test_a_denial_is_final():
    approvals = Approvals()
    id = ask(approvals)
    approvals.decide(id, False)
    with pytest.raises(Refused, match="is denied"):
        approvals.decide(id, True)
    assert approvals.pending() == []


def test_a_denial_covers_one_action_and_expires():
    approvals = Approvals(clock := Clock())
    approvals.decide(ask(approvals), False)
    asked = [("r1", "f"), ("r1", "other"), ("r2", "f")]
    assert [approvals.is_declined(*each) for each in asked] == [True, False, False]
    clock.now = APPROVAL_SECONDS
    assert not approvals.is_declined("r1", "f")


def test_requests_and_grants_expire():
    approvals = Approvals(clock := Clock())
    waiting, granted = ask(approvals, "a"), ask(approvals, "b")
    approvals.decide(granted, True)
    clock.now = APPROVAL_SECONDS
    assert not approvals.authorizes(granted, "r1", "b")
    with pytest.raises(Refused, match="is expired"):
        approvals.decide(waiting, True)


@pytest.mark.parametrize(
    ("event", "state"),
    [
        (lambda approvals, id: approvals.decide(id, True), "granted"),
        (lambda approvals, id: approvals.cancel("r1"), "expired"),
    ],
)
def test_waiting_ends_with_the_decision_or_the_run(event, state):
    async def scene():
        approvals = Approvals()
        id = ask(approvals)
        asyncio.get_running_loop().call_soon(event, approvals, id)
        await asyncio.wait_for(approvals.wait(id, 600), 60)
        assert approvals.get(id).state == state

    asyncio.run(scene())


def test_the_number_of_approvals_is_bounded():
    approvals = Approvals()
    ids = [ask(approvals, str(number)) for number in range(MAX_APPROVALS + 5)]
    assert [approval.id for approval in approvals.pending()] == ids[5:]
    with pytest.raises(BadInput):
        approvals.get(ids[0])


def test_a_grant_is_not_given_to_a_caller_that_does_not_name_it():
    approvals = Approvals()
    first = ask(approvals)
    approvals.decide(first, True)
    second = ask(approvals)
    assert approvals.get(second).state == "pending"
    approvals.use(first)
    assert approvals.pending() == []
